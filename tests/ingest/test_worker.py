import json

import pytest

from graphmem.ingest import batches, parsed, worker
from graphmem.log import preparing
from graphmem.model.errors import InputError, StoreError


@pytest.fixture
def started(monkeypatch):
    """The workers of the test's imports, however small those are."""
    monkeypatch.setattr(worker, "WORTHWHILE_BYTES", 0)
    monkeypatch.setattr(worker, "cores", lambda: 2)
    monkeypatch.setattr(batches, "BATCH_EVENTS", 7)
    monkeypatch.setattr(parsed, "_PAGE_BYTES", 2_000)
    found, start = [], worker.Worker.__init__
    monkeypatch.setattr(worker.Worker, "__init__", lambda self: found.append(self) or start(self))
    return found


@pytest.fixture
def chat(tmp_path):
    messages = []
    for number in range(10):
        order = f"W12345{number % 3}"
        call = {"id": f"c{number}", "function": {"name": "find", "arguments": json.dumps({"order": order})}}
        messages += [
            {"role": "user", "content": f"Where is order {order}?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": f"{order} is at depot{number}"},
        ]
    (path := tmp_path / "chat.json").write_text(json.dumps(messages))
    return path


def test_the_worker_gives_what_a_replay_derives_and_then_ends(embedded, chat, started, monkeypatch):
    with monkeypatch.context() as patch:
        for name in ("batch.pack", "batch.passages_of", "sources.identifiers_in"):
            patch.setattr(f"graphmem.log.{name}", None)
        patch.setattr(preparing, "analyse", None)
        assert embedded.import_file(chat).added == 30
    assert [each._process.poll() is not None for each in started] == [True]
    assert not embedded.verify().problems
    assert [hit.id for hit in embedded.search("depot9", limit=1)] == ["e30"]


def test_an_import_goes_on_when_its_worker_dies(embedded, chat, started):
    assert embedded.import_file(chat, progress=lambda *_: started[0]._process.kill()).added == 30
    assert not embedded.verify().problems


def test_a_refused_import_leaves_no_process(embedded, chat, started):
    chat.write_text(chat.read_text()[:-5])
    with pytest.raises(InputError):
        embedded.import_file(chat)
    assert (embedded.seq, started[0]._process.poll() is not None) == (0, True)


def test_one_core_or_little_input_needs_no_worker(monkeypatch):
    assert worker.Worker.for_input_of(1_000) is None
    monkeypatch.setattr(worker, "cores", lambda: 1)
    assert worker.Worker.for_input_of(10**9) is None


def test_an_unusable_temporary_folder_is_named_before_any_write(embedded, chat, tmp_path, monkeypatch):
    monkeypatch.setattr(parsed, "_PAGE_BYTES", 1)
    monkeypatch.setattr(parsed, "_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(StoreError, match="TMPDIR"):
        embedded.import_file(chat)
    assert embedded.seq == 0
