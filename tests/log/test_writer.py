from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import ConflictError, DeltaError, InputError, Quote, State


def fact(id, **fields):
    return State(id=id, type="knowledge", summary=id, **fields)


def test_only_a_persons_message_begins_a_request(memory):
    chat = memory.session("chat")
    chat.message("system", "Be brief.")
    chat.message("user", "Book A")
    chat.message("user", "<reminder>", injected=True)
    chat.tool("book", {}, "ok")
    chat.message("assistant", "Booked.")
    chat.message("user", "Thanks")
    assert [(r.intent, r.outcome, r.calls) for r in memory.requests()] == [
        ("Book A", "Booked.", 1),
        ("Thanks", "", 0),
    ]


def test_parallel_calls_are_paired_with_their_own_results(memory):
    chat = memory.session("chat")
    first, second = chat.call("get", {"n": 1}), chat.call("get", {"n": 2})
    results = chat.result(second.id, "two"), chat.result(first, "one")
    assert [(each.call, each.arguments) for each in results] == [(second.id, {"n": 2}), (first.id, {"n": 1})]
    with pytest.raises(InputError, match="not a tool call"):
        chat.result(results[0], "three")


def test_long_arguments_read_back_whole(memory):
    arguments = {"file_path": "/a", "content": "line\n" * 2_000}
    result = memory.session("chat").tool("Write", arguments, "ok")
    assert [event.arguments for event in (*memory.events(), memory.get(result.id))] == [arguments] * 3


def test_an_update_changes_the_fields_given_and_keeps_the_rest(memory):
    chat = memory.session("chat")
    said = chat.message("user", "No stairs, please")
    chat.update(
        add=[fact("a", content="kept", purpose="dropped", cites=[Quote(event=said.id, text="stairs")])]
    )
    chat.update(update=[{"id": "a", "summary": "new", "purpose": None}])
    state = memory.get("a")
    assert (state.summary, state.content, state.purpose, state.cites[0].text) == (
        "new",
        "kept",
        None,
        "stairs",
    )


def test_a_partial_delta_commits_the_valid_part_and_explains_the_rest(memory):
    chat = memory.session("chat")
    said = chat.message("user", "No stairs")
    delta = [fact("good"), {"id": "bare"}, fact("made-up", cites=[Quote(event=said.id, text="lift")])]
    with pytest.raises(DeltaError):
        chat.update(add=delta)
    assert memory.seq == said.seq
    result = chat.update(add=delta, partial=True)
    reasons = {each.id: each.reason for each in result.refused}
    assert result.added == ("good",)
    assert "summary" in reasons["bare"]
    assert "'lift' is not in e1" in reasons["made-up"]


def test_of_writers_who_race_to_supersede_a_state_one_wins(memory):
    memory.session("first").update(add=[fact("a")])

    def supersede(name):
        try:
            memory.session(name).update(add=[fact(name, supersedes=["a"])])
        except ConflictError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        conflicts = [*filter(None, pool.map(supersede, "wxyz"))]
    assert len(conflicts) == 3
    assert all(f"current state is {memory.get('a').superseded_by!r}" in each for each in conflicts)


def test_a_shared_session_cannot_become_isolated(memory):
    memory.session("chat").message("user", "hi")
    with pytest.raises(InputError, match="isolated"):
        memory.session("chat", isolated=True).message("user", "hi")


def test_settings_are_logged_once_and_apply_from_the_next_event(memory):
    chat = memory.session("chat")
    before = [chat.tool("move", {}, "ok") for _ in range(2)]
    for _ in range(2):
        memory.configure(tool_rules=[{"tool": "move", "action": True}])
    after = memory.namespace(memory.name).session("chat").tool("move", {}, "ok")
    assert len(list(memory.events(kind="setting"))) == 1
    assert (memory.history(before[0].id), memory.history(after.id)) == (before, [after])


@pytest.mark.parametrize("parent", ["e9", "toolu_01"])
def test_a_sessions_parent_must_be_a_logged_call(memory, parent):
    with pytest.raises(InputError, match=f"'{parent}' is not a tool call"):
        memory.session("child", parent=parent).message("user", "hi")
