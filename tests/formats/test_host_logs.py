"""Logs as hosts really leave them: torn, queued, compacted, compressed, and with outputs saved apart."""

import io
import json
import shutil

import pytest
import zstandard

from graphmem import InputError
from graphmem.formats import compressed
from graphmem.model import limits
from tests.formats.histories import lines, payloads, save
from tests.formats.samples import INPUTS

MARMOT = "Leave the MARMOT pallet alone."


def said(role, content, second, **rest):
    line = {
        "type": role,
        "sessionId": "s",
        "uuid": f"u{second}",
        "timestamp": f"2026-05-01T10:00:{second:02}Z",
    }
    return line | {"message": {"content": content}} | rest


def queued(operation, second, **rest):
    time = f"2026-05-01T10:00:{second:02}Z"
    return {"type": "queue-operation", "operation": operation, "sessionId": "s", "timestamp": time, **rest}


def item(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def rollout(*records):
    return [{"type": kind, "payload": body} for kind, body in [("session_meta", {"id": "s"}), *records]]


def log(memory, content):
    return memory.import_file(io.BytesIO(content if isinstance(content, bytes) else lines(content).encode()))


def asked(memory):
    return [memory.read(event.id) for event in memory.events(role="user") if not event.injected]


LOGS = {
    "claude-code": [said("user", text, second) for second, text in enumerate("abc")],
    "codex": rollout(*(("response_item", item("user", text)) for text in "abc")),
}
DAMAGE = {
    "torn": b'{"type": "user", "message": {"content": "lost wo\n',
    "torn after a comma": b'{"type": "user",\n',
    "torn within a letter": b'{"type": "user", "message": {"content": "Z\xc3\n',
    "NUL bytes": b"\0" * 300 + b"\n",
    "torn, and joined by the next line": b'{"type": "user", "message": {"content": [{"text": "lost wo',
    "NUL bytes, joined by the next line": b"\0" * 300,
}


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("host", LOGS)
def test_a_damaged_line_is_named_and_kept_and_the_rest_imports(embedded, host, damage, place):
    content = lines(LOGS[host][:place]).encode() + damage + lines(LOGS[host][place:]).encode()
    report = log(embedded, content)
    assert (report.formats, report.sessions, asked(embedded)) == ([host], ["s"], ["a", "b", "c"])
    assert f"line {place + 1} is damaged" in report.notices[0]
    assert payloads(embedded, role="system") == [damage.rstrip(b"\n").decode(errors="backslashreplace")]
    assert log(embedded, content).added == log(embedded, LOGS[host]).added == 0


@pytest.mark.parametrize("host", LOGS)
def test_records_that_lost_only_their_newline_are_all_read(embedded, host):
    report = log(
        embedded, lines(LOGS[host][:1]).encode() + b"%s\n" % lines(LOGS[host][1:]).replace("\n", "").encode()
    )
    assert (payloads(embedded), report.notices) == (["a", "b", "c"], [])


def test_a_torn_line_does_not_stop_its_folder(memory):
    report = memory.import_file(INPUTS / "cc-torn-line")
    assert (report.sessions, report.calls, report.unanswered_calls) == (["s-2", "s-1"], 1, 0)
    assert "torn.jsonl: line 3 is damaged" in report.notices[0]


def test_a_file_of_nul_bytes_does_not_stop_its_folder(embedded, tmp_path):
    folder = shutil.copytree(INPUTS / "codex-zst", tmp_path / "logs")
    save(folder / "crashed.jsonl", b"\0" * 500)
    assert len(embedded.import_file(folder).sessions) == 2


@pytest.mark.parametrize("host", LOGS)
def test_an_unfinished_last_line_is_not_taken_for_damage(embedded, host):
    report = log(embedded, lines(LOGS[host]).encode()[:-9])
    assert (payloads(embedded), "is unfinished" in report.notices[0]) == (["a", "b"], True)


@pytest.mark.parametrize("name", ["cc-queued-prompt.jsonl", "codex-replacement-history.jsonl"])
def test_a_prompt_that_is_in_no_message_is_logged_once_as_the_users(memory, name):
    memory.import_file(INPUTS / name)
    assert memory.import_file(INPUTS / name).added == 0
    assert asked(memory).count(MARMOT) == payloads(memory).count(MARMOT) == 1


ENQUEUED = queued("enqueue", 2, content=MARMOT)
CALL = said("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {}}], 1)
ATTACHED = said("attachment", None, 2, attachment={"type": "queued_command", "prompt": MARMOT})
QUEUES = {
    "only in the queue": [ENQUEUED, queued("remove", 3)],
    "behind a note of the host's": [
        *(queued("enqueue", 2, content="<task-notification>"), ENQUEUED),
        *(queued("remove", 3), queued("remove", 3)),
    ],
    "attached after": [ENQUEUED, queued("remove", 3), CALL, ATTACHED],
    "attached before": [ENQUEUED, ATTACHED, queued("remove", 3, content=MARMOT)],
    "sent after the turn": [ENQUEUED, queued("dequeue", 3), said("user", MARMOT, 4)],
    "edited and sent again": [ENQUEUED, queued("popAll", 3), ENQUEUED, queued("remove", 4)],
}


@pytest.mark.parametrize("queue", QUEUES.values(), ids=QUEUES)
def test_a_queued_prompt_is_logged_once_however_the_file_grows(embedded, queue):
    records = [said("user", "Go", 0), *queue, said("assistant", "Done", 9)]
    for length in range(1, len(records) + 1):
        log(embedded, records[:length])
    assert (asked(embedded), payloads(embedded)[-1]) == (["Go", MARMOT], "Done")


def test_a_prompt_that_was_taken_back_is_not_logged(embedded):
    log(embedded, [ENQUEUED, queued("remove", 3, reason="cancelled"), said("assistant", "Done", 9)])
    assert payloads(embedded) == ["Done"]


def test_a_compactions_copies_are_not_logged_again(embedded):
    long, summary = "word " * 500, "Another language model started to solve this."
    kept = [item("user", text) for text in ("Go", f"{long[:200]}…9 tokens truncated…", MARMOT, summary)]
    compaction = "compacted", {"message": summary, "replacement_history": [item("developer", "Rules"), *kept]}
    log(
        embedded,
        rollout(*(("response_item", item("user", text)) for text in ("Go", long)), *[compaction] * 2),
    )
    assert payloads(embedded) == ["Go", long, MARMOT, summary, summary]


def test_a_compressed_rollout_reads_as_the_plain_one(embedded):
    assert len(embedded.import_file(INPUTS / "codex-zst").sessions) == 2
    packed = (INPUTS / "codex-zst/rollout-old.jsonl.zst").read_bytes()
    plain = zstandard.ZstdDecompressor().decompressobj().decompress(packed)
    in_two_frames = zstandard.compress(plain[:99]) + zstandard.compress(plain[99:])
    assert [log(embedded, each).already_there for each in (plain, in_two_frames)] == [4, 4]
    assert embedded.seq == 5


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("expands to more than 1 MiB", zstandard.compress(b"\n" * 2**22)),
        ("is cut short", zstandard.compress(lines(LOGS["codex"]).encode())[:-5]),
        ("is damaged", zstandard.FRAME_HEADER + b"\xff" * 40),
    ],
    ids=["bomb", "cut", "damaged"],
)
def test_a_bad_compressed_file_is_refused(embedded, tmp_path, monkeypatch, cause, content):
    monkeypatch.setattr(compressed, "ALWAYS_BYTES", 2**20)
    with pytest.raises(InputError, match=rf"r\.jsonl\.zst: .*{cause}"):
        embedded.import_file(save(tmp_path / "r.jsonl.zst", content))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(INPUTS / "cc-persisted-output", tmp_path / "project")


@pytest.mark.parametrize("given", ["", "s-1.jsonl"], ids=["folder", "file"])
def test_a_result_holds_the_output_that_was_saved_beside_it(memory, project, given):
    assert memory.import_file(project / given).notices == []
    assert memory.read("e3") == (project / "s-1/tool-results/b1.txt").read_text()


def test_a_subagent_finds_an_mcp_tools_output_in_its_sessions_folder(embedded, project):
    pointer = (
        "Error: result (70,713 characters) exceeds maximum allowed tokens. "
        "Output has been saved to C:\\p\\s-1\\tool-results\\b1.txt.\nFormat: text"
    )
    result = [{"type": "tool_result", "tool_use_id": "t", "content": pointer}]
    (project / "s-1/subagents").mkdir()
    line = said("user", result, 1, sessionId="s-1", isSidechain=True, agentId="a")
    embedded.import_file(save(project / "s-1/subagents/agent-a.jsonl", lines([line])))
    assert "KUMQUAT-17" in embedded.read("e1")


@pytest.mark.parametrize("linked", ["s-1", "s-1/tool-results", "s-1/tool-results/b1.txt"])
def test_a_link_out_of_the_sessions_folder_is_not_followed(embedded, project, tmp_path, linked):
    (project / linked).symlink_to((project / linked).rename(tmp_path / "elsewhere"))
    assert "only the preview" in embedded.import_file(project / "s-1.jsonl").notices[0]
    assert embedded.read("e3").startswith("<persisted-output>")


@pytest.mark.parametrize("change", ["path", "session"])
def test_a_transcript_cannot_name_a_file_elsewhere(embedded, project, tmp_path, change):
    other = (project / "s-1").rename(tmp_path / "other")
    old, new = ("/p/.claude/projects/x/s-1", str(other)) if change == "path" else ('"s-1"', '"../other"')
    embedded.import_file(save(project / "s-1.jsonl", (project / "s-1.jsonl").read_text().replace(old, new)))
    assert embedded.read("e3").startswith("<persisted-output>")


def test_a_saved_output_past_the_limit_leaves_the_preview(embedded, project, monkeypatch):
    monkeypatch.setattr(limits, "PAYLOAD_BYTES", 1_000)
    assert "over the limit" in embedded.import_file(project / "s-1.jsonl").notices[0]


def test_a_saved_output_changes_no_key(embedded, project):
    content = (project / "s-1.jsonl").read_text() + lines([{"type": "pr-link", "sessionId": "s-1"}])
    log(embedded, content.encode())
    assert embedded.import_file(save(project / "s-1.jsonl", content)).added == 0


def test_a_stream_of_claude_p_is_a_session(embedded):
    report = embedded.import_file(INPUTS / "cc-stream-json.jsonl")
    assert (report.formats, report.sessions, report.unanswered_calls) == (["claude-code"], ["s-9"], 0)
    assert payloads(embedded)[1:] == ["stock KUMQUAT-17", "Bay 4 holds 17 crates."]
    assert embedded.get("e1").fields["cwd"] == "/p"


def test_a_stream_with_the_ids_and_times_of_its_transcript_adds_nothing_to_it(embedded):
    transcript = [said("user", "Go", 0), CALL, said("assistant", "Done", 9)]
    log(embedded, transcript)
    assert log(embedded, lines(transcript[1:]).replace("sessionId", "session_id").encode()).already_there == 2


def streamed(kind, content=None, **rest):
    return {"type": kind, "session_id": "s", **({"message": {"content": content}} if content else {}), **rest}


@pytest.mark.parametrize("layout", [lines, json.dumps], ids=["stream-json", "json"])
def test_a_stream_has_its_reply_once_and_its_subagents_apart(embedded, layout):
    records = [
        streamed("assistant", [{"type": "tool_use", "id": "t", "name": "Agent", "input": {}}]),
        streamed("assistant", "Looked", parent_tool_use_id="t"),
        streamed("user", [{"type": "tool_result", "tool_use_id": "t", "content": "Found"}]),
        streamed("stream_event", event={"delta": {"text": "Do"}}),
        streamed("assistant", [{"type": "text", "text": "Done"}]),
        streamed("result", subtype="success", result="Done"),
        streamed("result", subtype="error_max_turns", is_error=True),
    ]
    assert log(embedded, layout(records).encode()).not_understood == {}
    assert payloads(embedded, session="s") == ["{}", "Found", "Done", "error_max_turns"]
    assert [(each.id, each.parent) for each in embedded.sessions()] == [("s", None), ("s/t", "e1")]
