import json

import pytest

pytest.importorskip("pydantic_ai")

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool
from pydantic_ai import messages as ai
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from graphmem import InputError
from graphmem.integrations.pydantic_ai import GraphmemCapability
from graphmem.rendering.estimate import estimate_tokens
from tests.support.frameworks import check_the_handbook_run, example, run_example, run_unblocked, said

handbook = example("handbook")


def size(messages):
    texts = [str(getattr(part, "content", None) or part.args) for each in messages for part in each.parts]
    return sum(map(estimate_tokens, texts))


def agent_of(session, *replies, budget=16_000, tools=(handbook.read_page,), **options):
    """An agent whose model gives these replies, and the list of what that model is sent."""
    requests, replies = [], iter(replies)

    def respond(messages, info):
        requests.append(messages)
        reply = next(replies)
        return ai.ModelResponse([ai.TextPart(reply)] if isinstance(reply, str) else reply)

    capability = GraphmemCapability(session, budget=budget)
    return Agent(FunctionModel(respond), tools=tools, capabilities=[capability], **options), requests


def test_a_long_run_folds_and_recovers_a_folded_fact_with_its_thinking_intact(memory):
    requests = []

    def respond(messages, info):
        move = handbook.script(step := len(requests), str(messages[-1].parts[-1].content))
        requests.append(messages)
        assert size(messages) + estimate_tokens(info.instructions) <= handbook.BUDGET
        thought = ai.ThinkingPart(f"Step {step}", signature=f"signed-{step}", id=f"t{step}")
        return ai.ModelResponse(
            [thought, ai.TextPart(move) if isinstance(move, str) else ai.ToolCallPart(*move)]
        )

    result = run_unblocked(example("with_pydantic_ai").run(memory.session("s"), FunctionModel(respond)))
    check_the_handbook_run(memory, "s", requests, size)
    history = result.all_messages()
    assert len(history) == 2 * (handbook.PAGES + 2)
    assert "Folded into memory" not in str(history)
    assert requests[-1][-2].parts == history[-3].parts
    assert requests[-1][-2].parts[0].signature == f"signed-{handbook.PAGES}"


def test_a_streamed_run_does_the_same(embedded):
    requests = []

    async def stream(messages, info):
        move = handbook.script(len(requests), str(messages[-1].parts[-1].content))
        requests.append(messages)
        yield move if isinstance(move, str) else {0: DeltaToolCall(move[0], json.dumps(move[1]))}

    async def run():
        capability = GraphmemCapability(embedded.session("s"), budget=handbook.BUDGET)
        agent = Agent(
            FunctionModel(stream_function=stream), tools=[handbook.read_page], capabilities=[capability]
        )
        async with agent.run_stream(handbook.TASK) as streamed:
            await streamed.get_output()

    run_unblocked(run())
    check_the_handbook_run(embedded, "s", requests, size)


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_example("with_pydantic_ai")
    assert capsys.readouterr().out == handbook.FACT + "\n"


def test_each_run_is_logged_once_with_or_without_its_history(embedded):
    agent, _ = agent_of(embedded.session("s"), *["pong"] * 3)
    run_unblocked(agent.run("ping"))
    saved = run_unblocked(agent.run("ping")).all_messages_json()
    restarted, _ = agent_of(embedded.session("s"), "pong")
    run_unblocked(restarted.run("ping", message_history=ai.ModelMessagesTypeAdapter.validate_json(saved)))
    assert said(embedded, "s") == [("user", "ping"), ("assistant", "pong")] * 3


def test_an_exception_that_ends_the_run_is_logged(embedded):
    calls = [ai.ToolCallPart("read_page", {"page": page}) for page in (1, 0)]
    agent, _ = agent_of(embedded.session("s"), calls, tools=[Tool(handbook.read_page, sequential=True)])
    with pytest.raises(ValueError, match="no page 0"):
        run_unblocked(agent.run("Go"))
    assert said(embedded, "s")[3:] == [
        ("tool_result", handbook.read_page(1)),
        ("error", "ValueError: there is no page 0"),
    ]
    assert [each.arguments for each in embedded.events(kind="tool_result")] == [{"page": 1}, {"page": 0}]


def test_retries_are_logged_and_begin_no_request(embedded):
    def flaky() -> str:
        raise ModelRetry("busy")

    def check(text: str) -> str:
        if text == "Hm":
            raise ModelRetry("say more")
        return text

    calls = [ai.ToolCallPart("flaky"), ai.ToolCallPart("memory_trace", {"id": "nothing"})]
    agent, _ = agent_of(embedded.session("s"), calls, "Hm", "It is busy.", tools=[flaky])
    agent.output_validator(check)
    run_unblocked(agent.run("Go"))
    kinds = [kind for kind, _ in said(embedded, "s")]
    assert kinds[3:] == ["error", "error", "assistant", "system", "assistant"]
    assert len(embedded.requests()) == 1


def test_a_call_that_waited_for_approval_gets_its_result(embedded):
    agent, _ = agent_of(
        embedded.session("s"),
        [ai.ToolCallPart("read_page", {"page": 1}, "c")],
        "Read.",
        tools=[Tool(handbook.read_page, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
    )
    history = run_unblocked(agent.run("Go")).all_messages()
    run_unblocked(
        agent.run(message_history=history, deferred_tool_results=DeferredToolResults(approvals={"c": True}))
    )
    assert [kind for kind, _ in said(embedded, "s")] == ["user", "tool_call", "tool_result", "assistant"]
    assert next(embedded.events(kind="tool_result")).arguments == {"page": 1}


def test_long_prompts_arguments_and_images_become_previews_and_are_logged_whole(embedded):
    def photograph(note: str) -> list:
        return ["taken", ai.BinaryImage(b"\x89PNG\xff", media_type="image/png")]

    long = "sweep the hall " * 2_000
    call = ai.ToolCallPart("photograph", {"note": long}, "c", id="fc_1")
    agent, requests = agent_of(embedded.session("s"), [call], "Done.", budget=1_500, tools=[photograph])
    run_unblocked(agent.run([long, ai.CachePoint(), ai.ImageUrl("https://example.com/hall.png")]))
    asked, called, answered = (message.parts[0] for message in requests[-1])
    assert all("memory_disclose e" in str(each) for each in (asked.content, called.args, answered.content))
    assert (called.id, called.tool_call_id, answered.tool_call_id) == ("fc_1", "c", "c")
    assert size(requests[-1]) <= 1_500
    assert {long, b"\x89PNG\xff"} <= {payload for _, payload in said(embedded, "s")}


def test_updates_whose_calls_share_an_id_are_both_applied(embedded):
    calls = [[ai.ToolCallPart("memory_update", {"add": [{"id": id, "summary": id}]}, "0")] for id in "ab"]
    agent, _ = agent_of(embedded.session("s"), *calls, "Saved.")
    run_unblocked(agent.run("Go"))
    assert [state.id for state in embedded.states()] == ["a", "b"]


def test_instructions_beyond_the_budget_are_refused(embedded):
    agent, _ = agent_of(embedded.session("s"), "Hi", budget=500, instructions="Be brief. " * 500)
    with pytest.raises(InputError, match="500 tokens cannot hold the instructions"):
        run_unblocked(agent.run("Go"))


def test_a_part_that_changes_the_tools_outlives_its_folded_step(embedded):
    change = ai.ToolAvailabilityDeltaPart(tools_added=["read_page"])
    history = [ai.ModelRequest([ai.UserPromptPart("Go")])]
    for page in range(1, 9):
        result = ai.ToolReturnPart("read_page", handbook.read_page(page), f"c{page}")
        history += [
            ai.ModelResponse([ai.ToolCallPart("read_page", {"page": page}, f"c{page}")]),
            ai.ModelRequest([result, change] if page == 2 else [result]),
        ]
    parts = [part for message in embedded.session("s").compact(history, 2_000) for part in message.parts]
    assert change in parts
    assert history[4].parts[0] not in parts


class Claude(FunctionModel):
    system = "anthropic"


@pytest.mark.parametrize("options", [{}, {"thinking": "keep", "cache_marks": False}])
def test_by_default_a_request_is_one_that_claude_accepts_and_caches(embedded, options):
    requests = []

    def respond(messages, info):
        step = len(requests)
        requests.append([each.parts for each in messages])
        move = ai.ToolCallPart("read_page", {"page": step + 1}) if step < 9 else ai.TextPart("Read.")
        thought = ai.ThinkingPart("Read on.", signature=str(step))
        return ai.ModelResponse([thought, move], provider_name="anthropic")

    capability = GraphmemCapability(embedded.session("s"), budget=3_000, **options)
    agent = Agent(Claude(respond), tools=[handbook.read_page], capabilities=[capability])
    run_unblocked(agent.run("Go"))

    def contents(messages):
        return [getattr(part, "content", None) for parts in messages for part in parts]

    is_bound = [
        contents(sent[:at]) == contents(requests[int(parts[0].signature)])
        for sent in requests
        for at, parts in enumerate(sent)
        if parts[0].part_kind == "thinking" and "[Folded" in str(sent)
    ]
    assert is_bound
    assert all(is_bound) == ("CachePoint" in str(requests[-1])) == (not options)
