import io
from contextlib import ExitStack

from graphmem import ConflictError, Memory, State
from graphmem.stores.neo4j.server import Server
from tests.faults.children import Child
from tests.faults.harness import Ledger, assert_eight_processes_share, together, work
from tests.faults.jobs import Blobs, Deltas, Tools
from tests.support.graphs import assert_same_graph

RACES = 5


def test_eight_processes_create_and_write_one_new_folder(tmp_path, namespace):
    assert_eight_processes_share(str(tmp_path / "new" / "store"), namespace)


def supersede(barrier, name, store, namespace):
    outcomes = []
    with Memory.open(store, namespace=namespace) as memory:
        for n in range(RACES):
            state = State(id=f"{name}-{n}", type="attribute", summary="Newer", supersedes=[f"old-{n}"])
            barrier.wait()
            try:
                outcomes.append(memory.session(name).update(add=[state]).added[0])
            except ConflictError as error:
                outcomes.append(error.refusals[0])
    return outcomes


def test_of_two_processes_that_supersede_a_state_one_wins_and_the_other_is_told_who(memory, store, namespace):
    memory.session("s").update([State(id=f"old-{n}", type="attribute", summary="Old") for n in range(RACES)])
    outcomes = together(supersede, [(name, store, namespace) for name in ("left", "right")])
    for n, pair in enumerate(zip(*outcomes, strict=True)):
        [winner] = [each for each in pair if isinstance(each, str)]
        [refusal] = [each for each in pair if each != winner]
        assert winner in refusal.reason
        assert memory.get(f"old-{n}").superseded_by == winner
    assert len([*memory.states()]) == RACES


def test_an_export_beside_writers_restores_the_memory_as_it_stood_at_one_moment(
    memory, store, namespace, embedded, tmp_path
):
    ledgers = {job: Ledger(tmp_path / job.name) for job in (Tools(), Blobs(), Deltas())}
    with ExitStack() as stack:
        for job, ledger in ledgers.items():
            child = stack.enter_context(Child(work, job, store, namespace, ledger, False, 0.02))
            child.wait_until(lambda ledger=ledger: ledger.steps >= 2)

        class Slow(io.BytesIO):
            """Makes sure that writers go on between the export's first line and its events."""

            def write(self, line):
                if not self.tell():
                    seq = memory.seq
                    child.wait_until(lambda: memory.seq > seq + 5)
                return super().write(line)

        acknowledged = {job: ledger.steps for job, ledger in ledgers.items()}
        total = memory.export(backup := Slow())
    embedded.import_file(io.BytesIO(backup.getvalue()))
    assert embedded.seq == total < memory.seq
    assert_same_graph(embedded, memory.as_of(total))
    assert embedded.verify().problems == ()
    for job, steps in acknowledged.items():
        held = job.held(embedded)
        assert held in (job.after(n) for n in range(steps, ledgers[job].steps + 2))


def test_a_commit_whose_answer_is_lost_is_not_made_twice(neo4j, monkeypatch):
    """The driver then runs the transaction again. The caller gave no key."""
    write = Server.write
    monkeypatch.setattr(Server, "write", lambda self, work: [write(self, work), write(self, work)][1])
    session = neo4j.session("s")
    session.tool("download", {}, *Blobs().made(0))
    assert session.update(add=[{"id": "a", "type": "knowledge", "summary": "It came"}]).added == ("a",)
    assert [event.kind for event in neo4j.events()] == ["tool_call", "tool_result", "state_delta"]
