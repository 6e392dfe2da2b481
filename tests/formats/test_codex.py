import re

from tests.formats.histories import lines, payloads, save


def meta(id, **rest):
    return {"type": "session_meta", "payload": {"id": id, "cwd": "/repo", **rest}}


def item(**payload):
    return {"timestamp": "2026-01-02T03:04:05Z", "type": "response_item", "payload": payload}


ROLLOUT = [
    meta("one"),
    item(role="user", content="<environment_context></environment_context>"),
    item(role="user", content="Run it"),
    {"type": "event_msg", "payload": {"type": "user_message", "message": "Run it"}},
    item(type="function_call", name="shell", call_id="c", arguments='{"workdir": "src"}'),
    item(
        type="function_call_output", call_id="c", output="Exit code: 2\nWall time: 0.5 seconds\nOutput:\nNo\n"
    ),
]


def test_a_growing_rollout_adds_its_new_part_without_envelopes(embedded, tmp_path):
    assert embedded.import_file(save(tmp_path / "f", lines(ROLLOUT)[:-9])).added == 3
    assert embedded.import_file(save(tmp_path / "f", lines(ROLLOUT))).added == 1
    context, request, call, result = embedded.events()
    assert (context.injected, request.injected, call.fields["cwd"]) == (True, False, "/repo/src")
    assert (embedded.read(result.id), result.error) == ("No\n", True)
    assert result.fields == {"exit_code": 2, "duration_seconds": 0.5}


def test_a_fork_keeps_its_copy_of_the_parent(embedded, tmp_path):
    fork = [meta("two", forked_from_id="one"), *ROLLOUT, item(role="user", content="Again")]
    embedded.import_file(save(tmp_path / "f", lines(ROLLOUT + fork)))
    assert payloads(embedded, session="two") == [*payloads(embedded, session="one"), "Again"]


def test_real_rollouts_keep_every_call(embedded, data):
    for path in sorted((data / "codex").glob("*.jsonl")):
        calls = len(re.findall(rb'"type": ?"(?:function|custom_tool)_call"', path.read_bytes()))
        report = embedded.import_file(path)
        assert (report.calls, report.results, report.not_understood) == (calls, calls, {})
