import json
import random

import pytest

from tests.formats.histories import lines, payloads, save


def test_claude_code_transcripts_import_every_call_and_only_once(memory, data):
    calls = set()
    for path in (data / "claude-code").rglob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            content = json.loads(line).get("message", {}).get("content")
            if isinstance(content, list):
                calls |= {block["id"] for block in content if block["type"] == "tool_use"}
    report = memory.import_file(data / "claude-code")
    assert (report.formats, report.calls) == (["claude-code"], len(calls))
    assert memory.import_file(data / "claude-code").added == 0


def test_a_huge_output_is_kept_whole_and_the_unknown_is_counted(embedded, tmp_path):
    output = "a line of the build\n" * 1_000_000 + "FAILED at last"
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": output}
    records = [
        {"type": "assistant", "sessionId": "s", "message": {"content": [use]}},
        {"type": "user", "sessionId": "s", "message": {"content": [result]}},
        {"type": "novel", "sessionId": "s"},
    ]
    report = embedded.import_file(save(tmp_path / "f", lines(records)))
    assert (report.calls, report.results, report.not_understood) == (1, 1, {"line of type novel": 1})
    assert embedded.read("e2") == output
    assert len(embedded.grep("FAILED at last")) == 1


@pytest.mark.parametrize("folder", ["tau-bench", "tau2-bench"])
def test_benchmark_runs_import_every_call(embedded, data, folder):
    files = [json.loads(path.read_bytes()) for path in (data / folder).glob("*.json")]
    runs = [run for file in files for run in (file if isinstance(file, list) else file["simulations"])]
    calls = sum(len(m.get("tool_calls") or []) for run in runs for m in run.get("traj") or run["messages"])
    assert embedded.import_file(data / folder).calls == calls


def test_a_transcript_imported_as_it_grows_gives_the_events_of_one_import(embedded, data, tmp_path):
    path = next((data / "claude-code/experiments-worktrees").glob("*.jsonl"))
    rows = path.read_bytes().splitlines(keepends=True)
    for cut in [*sorted(random.Random(1).sample(range(1, len(rows)), 3)), len(rows)]:
        embedded.import_file(save(tmp_path / "f", b"".join(rows[:cut])))
    whole = embedded.namespace("whole")
    assert whole.import_file(path).calls > 0
    grown, once = ([(e.key, e.call, e.fields) for e in each.events()] for each in (embedded, whole))
    assert grown == once


def test_anthropic_blocks_become_events_in_their_order(embedded, tmp_path):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw=="}}
    use = {"type": "tool_use", "id": "t", "name": "look", "input": {}}
    failed = {"type": "tool_result", "tool_use_id": "t", "content": "No", "is_error": True}
    messages = [
        {"role": "user", "content": [image]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, use]},
        {"role": "user", "content": [failed]},
    ]
    embedded.import_file(save(tmp_path / "f", {"system": "Be brief.", "messages": messages}))
    assert payloads(embedded) == ["Be brief.", b"\x89PNG", "Hm", "{}", "No"]
    assert (embedded.get("e5").call, embedded.get("e5").error) == ("e4", True)
