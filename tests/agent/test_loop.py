import asyncio
import json
import subprocess
import sys
import threading
from itertools import pairwise

import pytest

from graphmem import InputError, Memory, ModelError, NotFoundError, State
from graphmem.agent import Agent, Call, ChatModel, Tool, Usage
from graphmem.agent.loop import INTERRUPTED, NOT_MADE
from graphmem.rendering.estimate import estimate_tokens
from tests.support.chat_server import calls

PRICE = ("get_price", {"hotel": "B"})
SAVE = (
    "memory_update",
    {"add": [{"id": "price-b", "type": "attribute", "summary": "B is dear", "cites": ["$220"]}]},
)
BOOK = Tool("book", "Book a hotel.", {"type": "object", "properties": {"hotel": {"type": "string"}}})


def get_price(hotel: str) -> str:
    """The price of a night."""
    if hotel != "B":
        raise KeyError(hotel)
    return "B costs $220. " + "It has a garden. " * 20 + "Parking is free."


@pytest.fixture
def agent(server, embedded):
    def make(tools=(get_price,), memory=embedded, **settings):
        return Agent(ChatModel("scripted", base_url=server.url), tools, memory, **settings)

    return make


def results(request):
    return [each["content"] for each in request["messages"] if each["role"] == "tool"]


def offered(request):
    return [each["function"]["name"] for each in request.get("tools", ())]


def test_one_turn_updates_state_discloses_and_acts(server, agent, memory):
    server.play(
        calls(PRICE), calls(SAVE, ("memory_disclose", {"id": "price-b"}), PRICE, text="Noted."), "It is $220."
    )
    outcome = agent(memory=memory).run("What does B cost?")

    assert (outcome.stop, outcome.text, outcome.steps) == ("answer", "It is $220.", 3)
    assert outcome.usage == Usage(input_tokens=300, output_tokens=30, cached_tokens=120)
    first, saved, disclosed, _ = results(server.requests[-1])
    cited = memory.get("price-b").cites[0].event
    assert first.startswith(f"[{cited}] B costs $220")
    assert "Added price-b" in saved
    assert "B is dear" in disclosed
    kinds = [event.kind for event in memory.events()]
    assert [kinds.count(kind) for kind in ("message", "tool_call", "tool_result")] == [3, 4, 4]


def test_a_new_request_starts_from_the_index_and_the_last_answer(server, agent):
    question = "It is dear, " + "and far from the station, " * 10 + "so shall I book it?"
    server.play(calls(PRICE), calls(SAVE), question, "Booked.")
    trip = agent()
    trip.run("What does B cost?")
    trip.run("yes")

    system, user = server.requests[-1]["messages"]
    assert system == server.requests[0]["messages"][0]
    assert "B is dear" in user["content"]
    assert question in user["content"]
    assert "Parking is free" not in user["content"]
    assert user["content"].endswith("yes")
    assert "user: yes" not in user["content"]
    assert "Latest steps" not in user["content"]
    assert server.requests[0]["messages"][1]["content"] == "What does B cost?"


def test_within_a_request_each_prompt_extends_the_last(server, agent):
    server.play(calls(PRICE), calls(SAVE), calls(("memory_disclose", {"id": "price-b"}), PRICE), "Done.")
    agent().run("Look.")
    assert len(server.requests) == 4
    for before, after in pairwise(server.requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("get_price", {"hotel": "Z"}), "KeyError: 'Z'"),
        (("get_price", {"name": "B"}), "hotel: Field required"),
        (("get_price", {"hotel": "B", "nights": 1}), "no argument 'nights'. Call get_price again with {"),
        (("memory_update", {"add": [{"id": "e3", "type": "error", "summary": "An error"}]}), "1 refused"),
        (("get_price", '{"hotel": "B'), "must be one JSON object"),
        (("price", {}), "There is no tool 'price'"),
        (SAVE, "1 refused"),
    ],
)
def test_a_mistake_goes_back_to_the_model(server, agent, embedded, call, told):
    server.play(calls(call), "Sorry.")
    assert agent().run("Go.").text == "Sorry."
    assert told in results(server.requests[-1])[0]
    assert [event.error for event in embedded.events(kind="tool_result")] == [True]


def test_a_search_that_finds_only_the_question_points_to_the_other_tools(server, agent):
    search = ("memory_search", {"query": "What does B cost?", "offset": 0})
    server.play(calls(search), calls(PRICE, search), "$220.")
    agent().run("What does B cost?")
    before, _, after = results(server.requests[-1])
    assert "get it with another tool" in before
    assert "another tool" not in after


def test_a_call_in_text_that_was_cut_short_is_not_the_answer(server, agent):
    server.play('<tool_call>[{"name": "memory_update", "arguments": {"add": [{"id": "a", "su', "Sorry.")
    assert agent().run("Go.").text == "Sorry."
    assert "not a whole JSON object" in results(server.requests[-1])[0]


def test_an_empty_reply_is_asked_again_within_the_request(server, agent, embedded):
    server.play(" ", "Hello.")
    assert agent().run("Hi.").text == "Hello."
    assert "empty" in server.requests[-1]["messages"][-1]["content"]
    assert len(embedded.requests()) == 1


def test_calls_that_share_an_id_keep_their_own_results(server, agent, embedded):
    server.play(calls(PRICE, ("get_price", {"hotel": "Y"}), id="0"), calls(PRICE, id="0"), "Done.")
    agent().run("Go.")
    shown = [each for each in server.requests[-1]["messages"] if each["role"] == "tool"]
    assert len({each["tool_call_id"] for each in shown}) == 3
    assert ["KeyError" in each["content"] for each in shown] == [False, True, False]
    assert embedded.seq == 8


def test_a_long_request_stays_in_budget_and_is_logged_once(server, agent, embedded):
    def read(page: int) -> str:
        return f"Page {page} names order-{page}77. " + "Nothing else happened that day. " * (
            2_000 if page == 9 else 20
        )

    server.play(*(calls(("read", {"page": page})) for page in range(24)))
    server.play(calls(("memory_grep", {"pattern": "order-177"})), "Done.")
    assert agent([read], budget=4_000).run("Read every page.").text == "Done."

    prompts = [each["messages"] for each in server.requests]
    tools = json.dumps([each["function"] for each in server.requests[0]["tools"]])
    sizes = [
        sum(estimate_tokens(text) for text in (tools, *(m["content"] or "" for m in each)))
        for each in prompts
    ]
    assert 3_000 < max(sizes) <= 4_000
    assert 1 <= sum(after[: len(before)] != before for before, after in pairwise(prompts)) <= 6
    assert "Page 1 names order-177" in results(server.requests[-1])[-1]
    assert embedded.seq == 2 + 2 * 25


@pytest.mark.parametrize(
    "output", [b"\xff\x00", "half \ud83d", "", None, object()], ids=lambda each: type(each).__name__
)
def test_any_output_reaches_the_model_and_is_logged_once(server, agent, embedded, output):
    def fetch():
        return output

    server.play(calls(("fetch", {})) | {"reasoning_content": "Fetch it."}, calls(("fetch", {})), "Done.")
    assert agent([fetch]).run("Go.").text == "Done."
    assert [text[:5] for text in results(server.requests[-1])] == ["[e4] ", "[e6] "]
    assert embedded.seq == 7


@pytest.mark.parametrize(("limit", "stop"), [({"max_steps": 2}, "steps"), ({"max_tokens": 200}, "tokens")])
def test_a_limit_stops_the_loop_and_resume_goes_on(server, agent, limit, stop):
    server.play(calls(PRICE), calls(PRICE), "Done.")
    limited = agent(**limit)
    outcome = limited.run("Go.")
    assert (outcome.stop, outcome.steps) == (stop, 2)
    assert limited.resume().text == "Done."
    assert (limited.resume().text, len(server.requests)) == ("Done.", 3)


def test_an_answer_that_was_cut_says_so(server, agent):
    server.play({"content": "It is", "finish_reason": "length"})
    assert agent().run("Go.").stop == "length"


def test_step_takes_one_turn(server, agent):
    server.play(calls(PRICE), "Done.")
    stepper = agent()
    assert [stepper.step("Go.").stop, stepper.step().stop] == ["steps", "answer"]


def test_the_host_runs_a_tool_that_has_no_function(server, agent):
    server.play(calls(PRICE), calls(("book", {"hotel": "B"}), SAVE), "Booked.")
    outcome = agent([get_price, BOOK]).run("Book B.")
    [call] = outcome.calls
    assert (outcome.stop, call) == ("calls", Call("book", {"hotel": "B"}, call.id))

    restarted = agent([get_price, BOOK])
    assert restarted.resume().calls == outcome.calls
    event = restarted.result(call.id, {"booking": 7})
    with pytest.raises(NotFoundError, match="awaits a result"):
        restarted.result(call, "again")
    assert restarted.resume().text == "Booked."
    assert results(server.requests[-1])[-1] == f"[{event.id}] {event.preview}"


def test_a_new_request_closes_the_calls_that_were_left(server, agent, embedded):
    server.play(calls(("book", {"hotel": "B"})), "Fine.")
    host = agent([BOOK])
    host.run("Book B.")
    assert host.run("Never mind.").text == "Fine."
    assert [embedded.read(event.id) for event in embedded.events(kind="tool_result")] == [INTERRUPTED]


def test_a_failing_model_loses_nothing(server, agent):
    server.play(calls(PRICE), 400, "Done.")
    flaky = agent()
    with pytest.raises(ModelError, match="scripted failure"):
        flaky.run("Go.")
    assert flaky.resume().text == "Done."
    assert server.requests[-1] == server.requests[-2]


PAYER = """
import sys, time
from graphmem import Memory
from graphmem.agent import Agent, ChatModel

def pay(to: str) -> str:
    print(to, flush=True)
    if to == "second":
        time.sleep(120)
    return "paid " + to

Agent(ChatModel("scripted", base_url=sys.argv[1]), [pay], Memory.open(sys.argv[2])).run("Pay all three.")
"""


def test_a_killed_agent_resumes_without_repeating_a_call(server, agent, tmp_path):
    server.play(calls(*(("pay", {"to": to}) for to in ("first", "second", "third"))), "One is paid.")
    command = [sys.executable, "-c", PAYER, server.url, tmp_path / "killed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        began = [process.stdout.readline().strip() for _ in range(2)]
        process.kill()
    assert began == ["first", "second"]

    def pay(to: str) -> None:
        began.append(to)

    with Memory.open(tmp_path / "killed") as memory:
        assert agent([pay], memory).resume().text == "One is paid."
    assert began == ["first", "second"]
    told = [text.partition("] ")[2] for text in results(server.requests[-1])]
    assert told == ["paid first", INTERRUPTED, NOT_MADE]


def test_words_whose_calls_were_never_logged_are_not_the_answer(server, agent, embedded):
    session = embedded.session("agent")
    session.message("user", "Go.")
    session.message("assistant", "Let me look.", fields={"turn": "t"})
    server.play("Done.")
    assert agent().resume().text == "Done."
    assert server.requests[0]["messages"][-1]["role"] == "user"


def test_an_async_tool_runs_on_its_callers_loop(server, agent):
    loops = []

    async def wait() -> None:
        loops.append(asyncio.get_running_loop())

    async def main():
        return (await agent([wait]).arun("Go.")).text, asyncio.get_running_loop()

    server.play(calls(("wait", {})), "Done.", calls(("wait", {})), "Again.")
    assert asyncio.run(main()) == ("Done.", *loops)
    assert (agent([wait]).run("Go.").text, len(loops)) == ("Again.", 2)


def test_a_cancelled_run_takes_no_further_step(server, agent, embedded):
    began, cancelled = threading.Event(), threading.Event()

    def slow() -> str:
        began.set()
        cancelled.wait(30)
        return "finished"

    async def main():
        task = asyncio.create_task(agent([slow]).arun("Go."))
        await asyncio.to_thread(began.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    server.play(calls(("slow", {})), "Done.")
    asyncio.run(main())
    assert len(server.requests) == 1
    assert [event.preview for event in embedded.events(kind="tool_result")] == ["finished"]


@pytest.mark.parametrize(
    ("switch", "names"),
    [
        ({"isu": False}, "disclose search grep profile trace python"),
        ({"psa": False}, "update search grep profile trace python"),
        ({"memory_tools": ["memory_grep", "memory_update"], "isu": False}, "grep"),
        ({"memory_tools": []}, ""),
    ],
)
def test_switches_withhold_memory_tools(server, agent, switch, names):
    server.play("Hello.")
    agent(**switch).run("Hi.")
    assert offered(server.requests[0]) == [*(f"memory_{name}" for name in names.split()), "get_price"]


@pytest.mark.parametrize("psa", [True, False])
def test_without_psa_states_are_given_in_full(server, agent, embedded, psa):
    for session, isolated in (("earlier", False), ("apart", True)):
        state = State(id=session, type="knowledge", summary="A plan", content=f"details of {session}")
        embedded.session(session, isolated=isolated).update(add=[state])
    server.play("Hello.")
    agent(psa=psa).run("Hi.")
    opening = server.requests[0]["messages"][1]["content"]
    assert ("A plan" in opening, "details of earlier" in opening, "apart" in opening) == (
        True,
        not psa,
        False,
    )


def test_bad_settings_are_refused_by_name(agent):
    with pytest.raises(InputError, match="two tools are named 'get_price'"):
        agent([get_price, get_price])
    with pytest.raises(InputError, match="give at least"):
        agent(budget=500)
    with pytest.raises(InputError, match="max_steps"):
        agent(max_steps=0)
    with pytest.raises(InputError, match="not blank"):
        agent().run(" ")
    with pytest.raises(NotFoundError, match="no request"):
        agent().resume()
