import pytest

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


def test_a_fork_with_no_turn_ids_keeps_its_copy_of_the_parent(embedded, tmp_path):
    fork = [meta("two", forked_from_id="one"), *ROLLOUT, item(role="user", content="Again")]
    embedded.import_file(save(tmp_path / "f", lines(ROLLOUT + fork)))
    assert payloads(embedded, session="two") == [*payloads(embedded, session="one"), "Again"]


def at(moment):
    return f"019e5615-{moment:04}-7000-8000-000000000000"


def turn(moment, *texts):
    started = {"type": "event_msg", "payload": {"type": "task_started", "turn_id": at(moment)}}
    return [started, *(item(role="user", content=text) for text in texts)]


def forked(moment, parent):
    copy = [line | {"timestamp": f"2026-02-0{moment}T00:00:00Z"} for line in parent]
    return [meta(at(moment), forked_from_id=parent[0]["payload"]["id"]), *copy]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_a_turn_that_forks_have_copied_is_logged_once_where_it_happened(embedded, tmp_path, order):
    first = [meta(at(1), base_instructions={"text": "Be brief"}), *turn(2, "Go", "Go"), *ROLLOUT[-2:]]
    second = forked(3, first) + turn(4, "Go")
    files = [first + turn(7, "Later"), second, forked(5, second) + turn(6, "Third")]
    for number in order:
        embedded.import_file(save(tmp_path / "f", lines(files[number])))
    assert [payloads(embedded, session=at(moment)) for moment in (1, 3, 5)] == [
        ["Be brief", "Go", "Go", '{"workdir": "src"}', "No\n", "Later"],
        ["Go"],
        ["Third"],
    ]


def test_a_real_fork_adds_only_its_own_turn(embedded, data):
    embedded.import_file(data / "codex/fork-conversation-2026-05-23-20-24-49.jsonl")
    assert [request.intent.split()[-1] for request in embedded.requests()] == ["one", "two", "three"]


def test_an_envelope_may_begin_with_the_command(embedded, tmp_path):
    output = "Command: sh -c 'a\nb'\nChunk ID: 9f\nProcess exited with code 2\nOutput:\nNo"
    embedded.import_file(
        save(
            tmp_path / "f",
            lines([*ROLLOUT[:-1], item(type="function_call_output", call_id="c", output=output)]),
        )
    )
    [result] = embedded.events(kind="tool_result")
    assert (embedded.read(result.id), result.error, result.fields["exit_code"]) == ("No", True, 2)
