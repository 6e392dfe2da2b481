import asyncio
import random

import pytest

pytest.importorskip("agents")

from agents import (
    Agent,
    RunConfig,
    Runner,
    SessionSettings,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call

from graphmem import InputError, Memory
from graphmem.integrations.openai_agents import GraphmemSession
from graphmem.rendering.estimate import estimate_tokens
from tests.support.frameworks import check_the_handbook_run, example, run_example, run_unblocked, said
from tests.support.traces import traces

set_tracing_disabled(True)
handbook, reader = example("handbook"), example("with_openai_agents")

ITEMS = [
    {"role": "user", "content": "Où est la clé?\r\n"},
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAsealed=="},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look", "arguments": '{ "in":"hall" }'},
    {"type": "function_call_output", "call_id": "c1", "output": "under the flowerpot " * 500},
    {"role": "user", "content": [{"type": "input_image", "image_url": "data:image/png;base64,AAEC"}]},
    {"type": "item_reference", "id": "msg_0"},
    assistant_message("user").model_dump(),
]


def size(call):
    texts = (str(item.get(key, "")) for item in call.input for key in ("content", "output", "arguments"))
    return estimate_tokens(call.system_instructions) + sum(map(estimate_tokens, texts))


def ask(session, prompt, steps, tools=(), **options):
    model = ScriptedModel(steps)
    agent = Agent("a", model=model, tools=[*tools, *session.tools])
    config = RunConfig(call_model_input_filter=session.input_filter)
    run_unblocked(Runner.run(agent, prompt, session=session, run_config=config, **options))
    return model


def test_a_long_run_folds_and_recovers_a_folded_fact(memory):
    model = reader.scripted()
    run_unblocked(reader.run(memory.session("s"), model))
    check_the_handbook_run(memory, "s", model.calls, size)
    assert "<memory>" in model.last_call.system_instructions


def test_a_streamed_run_does_the_same(embedded):
    session, model = GraphmemSession(embedded.session("s"), budget=handbook.BUDGET), reader.scripted()

    async def stream():
        agent = Agent("a", model=model, tools=[function_tool(handbook.read_page), *session.tools])
        config = RunConfig(call_model_input_filter=session.input_filter)
        run = Runner.run_streamed(agent, handbook.TASK, session=session, run_config=config, max_turns=50)
        return [event async for event in run.stream_events()]

    run_unblocked(stream())
    check_the_handbook_run(embedded, "s", model.calls, size)


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_example("with_openai_agents")
    assert capsys.readouterr().out == handbook.FACT + "\n"


def test_items_come_back_exactly_after_a_restart(store, namespace):
    with Memory.open(store, namespace=namespace) as memory:
        run_unblocked(GraphmemSession(memory.session("s")).add_items(ITEMS))
    with Memory.open(store, namespace=namespace) as memory:
        session = GraphmemSession(memory.session("s"))
        assert isinstance(session, Session)
        assert run_unblocked(session.get_items()) == ITEMS
        session.session_settings = SessionSettings(limit=2)
        assert run_unblocked(session.get_items()) == ITEMS[-2:]


def test_the_notes_hold_no_text_of_an_event_and_are_never_found(embedded):
    asyncio.run(GraphmemSession(embedded.session("s")).add_items(ITEMS))
    notes = "".join(note for _, note in said(embedded, "s:items"))
    assert "sealed" in notes
    assert "flowerpot" not in notes
    assert not embedded.grep("sealed")
    assert not embedded.search("encrypted_content")


def test_random_operations_give_what_the_sdks_own_session_gives(embedded):
    ours, theirs = [GraphmemSession(embedded.session("s")) for _ in range(2)], SQLiteSession("s")
    chance = random.Random(1)
    for _ in range(150):
        verb, *args = chance.choices(
            [
                ("add_items", chance.choices(ITEMS, k=chance.randrange(4))),
                ("get_items", chance.choice([None, 0, 1, 3, 99])),
                ("pop_item",),
                ("clear_session",),
            ],
            weights=[4, 4, 4, 1],
        )[0]
        got, expected = (asyncio.run(getattr(each, verb)(*args)) for each in (chance.choice(ours), theirs))
        assert got == expected
    assert asyncio.run(GraphmemSession(embedded.session("s")).get_items()) == asyncio.run(theirs.get_items())
    theirs.close()


def test_pops_at_once_each_take_another_item(embedded):
    sessions = [GraphmemSession(embedded.session("s")) for _ in range(6)]
    items = [{"role": "user", "content": str(number)} for number in range(6)]

    async def race():
        await sessions[0].add_items(items)
        return await asyncio.gather(*(each.pop_item() for each in sessions))

    assert sorted(asyncio.run(race()), key=str) == items


def test_what_is_cleared_stays_in_the_log_and_can_be_said_again(embedded):
    session = GraphmemSession(embedded.session("s"))
    ask(session, "ping", [[assistant_message("pong")]])
    asyncio.run(session.clear_session())
    model = ask(session, "ping", [[assistant_message("pong")]])
    assert model.last_call.input == [{"role": "user", "content": "ping"}]
    assert said(embedded, "s") == [("user", "ping"), ("assistant", "pong")] * 2


def test_a_second_run_after_a_restart_logs_only_its_own_part(embedded):
    asyncio.run(reader.run(embedded.session("s"), reader.scripted()))
    before = said(embedded, "s")
    session = GraphmemSession(embedded.session("s"), budget=handbook.BUDGET)
    model = ask(session, "Thanks", [[assistant_message("Welcome", item_id="m2")]])
    assert said(embedded, "s") == [*before, ("user", "Thanks"), ("assistant", "Welcome")]
    assert size(model.last_call) <= handbook.BUDGET


def test_a_tools_exception_is_logged_as_an_error_and_sent_unchanged(embedded):
    steps = [[function_call("read_page", {"page": 0}, call_id="c")], [assistant_message("No.")]]
    model = ask(GraphmemSession(embedded.session("s")), "Go", steps, [function_tool(handbook.read_page)])
    assert [kind for kind, _ in said(embedded, "s")] == ["user", "tool_call", "error", "assistant"]
    assert "status" not in model.last_call.input[-1]


def test_the_model_can_cite_a_fresh_result_and_a_preview_has_only_the_apis_keys(embedded):
    state = {"id": "key", "summary": "Key under the pot", "cites": ["blue flowerpot"]}
    steps = [
        [function_call("read_page", {"page": 2}, call_id="c1")],
        [function_call("memory_update", {"add": [state]}, call_id="c2")],
        [assistant_message("Saved.")],
    ]
    model = ask(
        GraphmemSession(embedded.session("s"), budget=800), "Go", steps, [function_tool(handbook.read_page)]
    )
    preview = model.calls[1].input[-1]
    assert preview.keys() == {"type", "call_id", "output"}
    assert f"memory_disclose {embedded.get('key').cites[0].event}" in preview["output"]


def test_a_memory_in_place_of_a_session_is_refused(embedded):
    with pytest.raises(InputError, match=r"pass memory.session\(id\)"):
        GraphmemSession(embedded)


def test_items_and_tombstones_survive_an_export(embedded, tmp_path):
    session = GraphmemSession(embedded.session("s"))
    asyncio.run(session.add_items(ITEMS))
    asyncio.run(session.pop_item())
    embedded.export(tmp_path / "log.jsonl")
    copy = embedded.namespace("copy")
    copy.import_file(tmp_path / "log.jsonl")
    assert asyncio.run(GraphmemSession(copy.session("s")).get_items()) == ITEMS[:-1]


def test_forgetting_an_event_takes_its_text_out_of_the_items(embedded, tmp_path):
    session = GraphmemSession(embedded.session("s"))
    asyncio.run(session.add_items(ITEMS[:4]))
    embedded.forget(next(embedded.events(kind="tool_call")).id)
    items = asyncio.run(session.get_items())
    assert items[:2] == ITEMS[:2]
    assert (items[2]["arguments"], items[3]["output"]) == ("[forgotten]", "[forgotten]")
    assert [traces(str(tmp_path / "embedded"), embedded, text) for text in ("hall", "flowerpot")] == [[], []]
    embedded.forget(session="s")
    assert asyncio.run(session.get_items()) == []
    assert traces(str(tmp_path / "embedded"), embedded, "gAAAAsealed") == []
