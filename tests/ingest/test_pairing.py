import json
from pathlib import Path

import pytest

from graphmem import Quote, State
from graphmem.ingest.pairing import pair
from graphmem.messages.dialects import read_live
from tests.formats.histories import answer, call, lines, say
from tests.ingest.routes import imported
from tests.support.hooks import payload, spooled, texts, tool

EARLY = (Path(__file__).parents[1] / "inputs/cc-result-before-call.jsonl").read_text().splitlines(True)


def together(*calls):
    return say("assistant", None, tool_calls=[each["tool_calls"][0] for each in calls])


def report(text, **rest):
    return say("user", [{"type": "tool_result", "tool_use_id": "x", "content": text, **rest}])


# Each result says the name of the tool that it came from.
CASES = {
    "an id that was never answered": [call("x", "a"), call("x", "b"), answer("x", "b")],
    "the same, across a prompt": [call("x", "a"), say("user", "Again"), call("x", "b"), answer("x", "b")],
    "one id in one message": [together(call("x", "a"), call("x", "b")), answer("x", "a"), answer("x", "b")],
    "the same, half answered": [together(call("x", "a"), call("x", "b")), answer("x", "a")],
    "one id in two messages": [call("x", "a"), call("x", "b"), answer("x", "a"), answer("x", "b")],
    "no ids": [together(call(None, "a"), call(None, "b")), answer(None, "a"), answer(None, "b")],
    "results in another order": [call("x", "a"), call("y", "b"), answer("y", "b"), answer("x", "a")],
    "early results": [answer("y", "b"), answer("x", "a"), call("x", "a"), call("y", "b")],
    "a trimmed call whose id comes again": [answer("x", "none"), call("x", "a"), answer("x", "a")],
    "a call after the next prompt": [answer("x", "none"), say("user", "Again"), call("x", "a")],
    "a tool that is still running": [call("x", "a"), report("a", status="running"), report("a")],
}


@pytest.mark.parametrize("case", CASES)
def test_an_import_and_compact_pair_by_one_rule(memory, case):
    messages = [say("user", "Go"), *CASES[case]]
    imported(memory, json.dumps(messages), session="file")
    memory.session("list").compact(messages)
    for session in ("file", "list"):
        results = list(memory.events(session=session, kind="tool_result"))
        tools = [memory.get(each.call).tool if each.call else "none" for each in results]
        assert tools == [each.preview for each in results] != []
    before = memory.seq
    imported(memory, json.dumps(messages), session="list")
    memory.session("file").compact(messages)
    assert memory.seq == before


def test_the_rule_needs_no_store():
    messages = [read_live(each).parts for each in CASES["early results"]]
    assert pair(messages) == {(0, 0): (3, 0), (1, 0): (2, 0)}


@pytest.mark.parametrize("route", ["import", "compact", "hooks"])
def test_a_result_that_comes_before_its_call_is_logged_after_it(memory, store, namespace, route):
    read = {"file_path": "/p/bay.txt"}
    records = [
        payload("UserPromptSubmit", "s-1", prompt="How many crates are in bay 4?"),
        tool("t1", "stock KUMQUAT-17", "Read", read, session="s-1"),
        payload("PreToolUse", "s-1", tool_name="Read", tool_input=read, tool_use_id="t1"),
        payload("Stop", "s-1", last_assistant_message="Bay 4 holds 17 crates."),
        payload("Notification", "s-1"),
        tool("t2", "updated", "Edit", read | {"old_string": "17", "new_string": "9"}, session="s-1"),
    ]

    def log(count):
        if route == "import":
            assert imported(memory, "".join(EARLY[:count])).orphan_results == 0
        elif route == "compact":
            memory.session("s-1").compact([json.loads(line)["message"] for line in EARLY[:count]])
        else:
            spooled(store, namespace, *records[count // 6 * 4 : count])

    log(4)
    state = State(id="bay", type="knowledge", summary="17", cites=[Quote(event="e3", text="KUMQUAT-17")])
    memory.session("s-1").update(add=[state])
    log(6)
    assert [(each.id, each.call) for each in memory.events(kind="tool_result")] == [
        ("e3", "e2"),
        ("e7", "e6"),
    ]
    assert [each.id for each in memory.stale()] == ["bay"]


def test_a_result_with_no_call_keeps_its_place(embedded):
    messages = [answer("gone", "lost"), *(say("assistant", str(number)) for number in range(100))]
    assert imported(embedded, lines(messages)).orphan_results == 1
    assert texts(embedded) == [each["content"] for each in messages]


def test_a_run_that_ended_on_a_late_call_grows_in_its_session(embedded):
    messages = [say("user", "Go"), answer("x", "a"), call("x", "a"), say("assistant", "Done.")]
    first, second = (imported(embedded, lines(messages[:length])) for length in (3, 4))
    assert (second.sessions, second.added) == (first.sessions, 1)


def test_tau_bench_whose_ids_repeat_pairs_each_result_with_the_call_before_it(data, embedded):
    report = embedded.import_file(data / "tau-bench")
    results = list(embedded.events(kind="tool_result"))
    assert (len(results), report.unanswered_calls) == (1_164, 0)
    assert [each.call for each in results] == [f"e{each.seq - 1}" for each in results]
