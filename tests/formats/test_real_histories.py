import json

from tests.formats.histories import lines, save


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
