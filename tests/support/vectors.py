"""Made-up vectors, stored without an embedder."""

import numpy as np

from graphmem.log.writer import Log
from graphmem.model.events import Draft
from graphmem.model.text import fingerprint
from graphmem.stores.vectors import Coverage, Embedded


def units(count, dimensions=16, seed=0, towards=0):
    vectors = np.random.default_rng(seed).normal(size=(count, dimensions)) + towards
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def embed(opened, namespace, rows, per_event=1):
    """Log events, every tenth in the session `rare`, whose passages have these vectors."""
    vectors = opened.vectors(namespace)
    before, count = vectors.coverage(), len(rows) // per_event
    drafts = [Draft(session="s" if n % 10 else "rare", kind="reasoning", payload="x") for n in range(count)]
    Log(opened, namespace).append(drafts)
    keys = [fingerprint(row.tobytes()) for row in rows]
    places = [(before.seq + 1 + n // per_event, n % per_event, per_event, key) for n, key in enumerate(keys)]
    after = Coverage("test", rows.shape[1], before.seq + count, before.epoch)
    assert vectors.add(before, Embedded(after, dict(zip(keys, rows, strict=True)), places))
    return vectors
