"""GRAPHMEM_TEST_KILLS says how many processes to kill, and GRAPHMEM_TEST_SEED picks the moments."""

import itertools
import os
import random

import pytest

from tests.faults.harness import Ledger, check_and_resume, kill_once
from tests.faults.jobs import Blobs, Compact, Deltas, Import, Intake, Messages, Projection, Tools

WRITERS = [Deltas(), Import(), Intake(), Blobs(), Tools(), Compact(), Messages()]
ROUND = [
    *((job, "embedded") for job in [Projection(), *WRITERS]),
    *((job, "neo4j") for job in WRITERS),
    *((job, "embedded") for job in [Projection(), *WRITERS[:4]]),
]
KILLS = int(os.environ.get("GRAPHMEM_TEST_KILLS", "10"))
SEED = os.environ.get("GRAPHMEM_TEST_SEED", "0")
CASES = [
    pytest.param(job, store, n, id=f"{n}-{job.name}-{store}", marks=[pytest.mark.neo4j] * (store == "neo4j"))
    for n, (job, store) in enumerate(itertools.islice(itertools.cycle(ROUND), KILLS))
]


@pytest.mark.parametrize(("job", "store", "n"), CASES, indirect=["store"])
def test_a_kill_loses_nothing_doubles_nothing_and_leaves_no_lock(
    job, store, n, namespace, tmp_path, record_property
):
    found = kill_once(job, store, namespace, Ledger(tmp_path / "ledger"), random.Random(f"{SEED} {n}"))
    record_property("of the interrupted step", found)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [([0], "lost or doubled"), ([0, 0, 1], "lost or doubled"), ([0, 1, 1], "twice")],
)
def test_the_harness_notices_a_lost_or_a_doubled_write(embedded, written, complaint):
    job = Messages()
    for n in written:
        embedded.session(job.name).message("user", *job.made(n))
    with pytest.raises(AssertionError, match=complaint):
        check_and_resume(job, embedded, 2)
