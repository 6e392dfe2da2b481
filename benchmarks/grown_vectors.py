"""Any number of vectors with the structure of real embeddings, grown from some thousands of real ones."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import corpus
from benchmarks.retrieval.models import CachedEmbedder
from graphmem.stores.vectors import Vector

_SOURCES = ("longmemeval", "locomo", "tau-bench", "tau2-bench", "swe-agent", "mini-swe-agent")
_TEXTS_PER_SOURCE = 900
_TEXT_LENGTH = 140
_QUESTIONS = 200
_NEIGHBOURS = 20
_AT_ONCE = 20_000


def real_vectors(data: Path, cache: Path) -> tuple[Vector, Vector]:
    """MiniLM's vectors of lines from chats and agents' runs, and of questions that are not among them."""
    path = cache / "real.npz"
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        chance, texts = random.Random(0), []
        for source in _SOURCES:
            files = sorted(p for p in (data / source).rglob("*") if p.suffix in (".json", ".traj"))
            lines = sorted({line for file in files[:8] for line in _lines(json.loads(file.read_bytes()))})
            texts += chance.sample(lines, min(len(lines), _TEXTS_PER_SOURCE))
        questions = corpus.questions(data)
        for file in sorted((data / "locomo").glob("*.json")):
            questions += [qa["question"] for each in json.loads(file.read_bytes()) for qa in each["qa"]]
        asked = chance.sample(sorted({*questions}), _QUESTIONS // 2)
        asked += chance.sample(texts, _QUESTIONS // 2)
        model = SentenceTransformer(CachedEmbedder.name)
        stored = sorted({*texts} - {*asked, *questions})
        rows, queries = (model.encode(each, normalize_embeddings=True) for each in (stored, asked))
        np.savez(path, rows=rows, queries=queries)
    with np.load(path) as saved:
        return saved["rows"], saved["queries"]


def grown(real: Vector, count: int) -> Iterator[Vector]:
    """Each is a real vector, moved up to half way to one of its neighbours, plus noise.

    The noise has the covariance of the differences between real neighbours, so it spans as many dimensions
    as they do. Its size varies from that of a near-duplicate to that of another text on the same topic.
    """
    chance = np.random.default_rng(0)
    neighbours = np.argpartition(-(real @ real.T), _NEIGHBOURS)[:, :_NEIGHBOURS]
    differences = real - real[neighbours[np.arange(len(real)), chance.integers(_NEIGHBOURS, size=len(real))]]
    for start in range(0, count, _AT_ONCE):
        size = min(_AT_ONCE, count - start)
        seeds = chance.integers(len(real), size=size)
        rows = real[seeds]
        towards = real[neighbours[seeds, chance.integers(_NEIGHBOURS, size=size)]]
        rows += chance.uniform(0, 0.5, (size, 1)).astype(np.float32) * (towards - rows)
        spread = chance.uniform(0.1, 0.4, (size, 1)).astype(np.float32)
        for _ in range(4):
            signed = spread * chance.choice(np.array([-1, 1], np.float32), (size, 1))
            rows += signed * differences[chance.integers(len(real), size=size)]
        yield rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (line.strip()[:_TEXT_LENGTH] for line in value.splitlines() if len(line.split()) > 5)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _lines(each)
