"""An import remembers only the recent lines of a transcript, so that a long one needs no more memory."""

import json

from graphmem.formats import claude_code


def test_a_line_that_is_repeated_much_later_is_still_logged_once(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(claude_code.transcript, "_REMEMBERED_ITEMS", 1)
    contents = [
        ("user", "List the files"),
        ("assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "app.py"}]),
    ]
    lines = [
        json.dumps({"type": role, "sessionId": "s", "uuid": f"u{n}", "message": {"content": content}}) + "\n"
        for n, (role, content) in enumerate(contents)
    ]
    (path := tmp_path / "long.jsonl").write_text("".join(2 * lines))
    report = embedded.import_file(path)
    assert (report.added, report.already_there) == (3, 3)
    assert [event.kind for event in embedded.events()] == ["message", "tool_call", "tool_result"]
