import asyncio
import json
import runpy
import sys
import threading
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import pytest

pytest.importorskip("langchain")

import langsmith
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from graphmem import GraphmemError, MemoryTools
from graphmem.integrations.langchain import GraphmemMiddleware
from graphmem.log.writer import Log

langsmith.configure(enabled=False)

THREAD = {"configurable": {"thread_id": "t"}}
FACT = "the spare key is under the flour barrel"
IDS = count()


class Scripted(BaseChatModel):
    """Each reply is a message, or a function of the messages sent."""

    replies: Any
    sent: list = []  # noqa: RUF012
    offered: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        self.offered = [each.name for each in tools]
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.sent.append(messages)
        reply = self.replies.pop(0)
        return ChatResult(generations=[ChatGeneration(message=reply(messages) if callable(reply) else reply)])


def calls(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{next(IDS)}"}])


def page(number: int, lines: int = 24) -> str:
    """Read a page."""
    text = [f"Day {number}, hour {hour}: calm sea, nothing to report." for hour in range(lines)]
    return "\n".join([*text[:12], *[f"And {FACT}."] * (number == 1), *text[12:]])


def agent_of(memory, replies, tools=(page,), system="Be brief.", **options):
    model, middleware = Scripted(replies=list(replies)), [GraphmemMiddleware(memory, **options)]
    return model, create_agent(
        model, tools, system_prompt=system, middleware=middleware, checkpointer=InMemorySaver()
    )


@pytest.fixture(params=["sync", "async"])
def run(request):
    def invoke(agent, text):
        given = {"messages": text}
        state = (
            agent.invoke(given, THREAD)
            if request.param == "sync"
            else asyncio.run(agent.ainvoke(given, THREAD))
        )
        return state["messages"]

    return invoke


def words(text):
    return len(text.split())


def logged(memory, **filters):
    return [memory.read(event.id) for event in memory.events(**filters)]


def test_a_long_run_folds_and_recovers_a_folded_fact(memory, run):
    def look_up(sent):
        assert not any(FACT in each.text for each in sent)
        return calls("memory_grep", pattern="spare key")

    reads = [calls("page", number=n) for n in range(1, 15)]
    replies = [*reads, look_up, lambda sent: AIMessage(f"Found: {FACT in sent[-1].text}")]
    model, agent = agent_of(memory, replies, budget=1_500, count_tokens=words)
    messages = run(agent, "Read the log.")

    assert messages[-1].text == "Found: True"
    assert max(sum(words(each.text) for each in sent) for sent in model.sent) <= 1_500
    for sent in model.sent:
        asked = [call["id"] for each in sent if isinstance(each, AIMessage) for call in each.tool_calls]
        assert asked == [each.tool_call_id for each in sent if isinstance(each, ToolMessage)]
    rewritten = sum(after[: len(before)] != before for before, after in pairwise(model.sent))
    assert 0 < rewritten < len(reads) / 2
    pages = [page(n) for n in range(1, 15)]
    stored = agent.get_state(THREAD).values["messages"]
    assert [each.text for each in stored if each.name == "page"] == pages
    assert len(stored) == 32
    assert logged(memory, session="t", kind="tool_result", tool="page") == pages
    assert logged(memory, kind="message") == ["Be brief.", "Read the log.", "Found: True"]


def test_a_new_agent_resumes_a_history_without_logging_it_again(embedded):
    _, first = agent_of(embedded, [calls("page", number=2), AIMessage("Calm.")])
    history = first.invoke({"messages": "Well?"}, THREAD)["messages"]
    _, second = agent_of(embedded, [AIMessage("Calm.")])
    second.invoke({"messages": [*history, HumanMessage("Well?")]}, THREAD)
    assert logged(embedded) == ["Be brief.", "Well?", '{"number": 2}', page(2), "Calm.", "Well?", "Calm."]


def test_runs_without_a_checkpointer_are_each_logged_though_they_say_the_same(embedded):
    model = Scripted(replies=[AIMessage("Done.") for _ in range(3)])
    agent = create_agent(model, middleware=[GraphmemMiddleware(embedded)])
    for _ in range(3):
        agent.invoke({"messages": "Again."}, THREAD)
    assert logged(embedded) == ["Again.", "Done."] * 3


def test_the_model_writes_state_and_is_told_of_its_mistakes(embedded, run):
    state = {"id": "key", "type": "knowledge", "summary": "Under the barrel", "cites": [FACT]}
    replies = [calls("page", number=1), calls("memory_update", add=[state]), calls("memory_trace", id="nope")]
    messages = run(agent_of(embedded, [*replies, AIMessage("Done.")])[1], "Go.")
    assert embedded.get(embedded.get("key").cites[0].event).tool == "page"
    assert [each.status for each in messages if each.type == "tool"] == ["success", "success", "error"]
    assert [each.error for each in embedded.events(kind="tool_result")] == [False, False, True]


def test_a_tool_that_raises_is_recorded(embedded, run):
    def fetch() -> str:
        """Fail."""
        raise TimeoutError("no answer")

    with pytest.raises(TimeoutError):
        run(agent_of(embedded, [calls("fetch")], [fetch])[1], "Go.")
    [result] = embedded.events(kind="tool_result")
    assert (result.tool, result.error, result.preview) == ("fetch", True, "Raised TimeoutError: no answer")


def test_an_interrupt_is_no_failure_and_a_direct_return_is_recorded(embedded):
    @tool(return_direct=True)
    def ask() -> str:
        """Ask the user."""
        return interrupt("Sure?")

    _, agent = agent_of(embedded, [calls("ask")], [ask])
    agent.invoke({"messages": "Go."}, THREAD)
    agent.invoke(Command(resume="Yes"), THREAD)
    assert logged(embedded, tool="ask") == ["{}", "Yes"]


def test_a_preview_keeps_signed_thinking_ids_and_artifacts(embedded):
    artifact = threading.Lock()  # It cannot be copied.

    @tool(response_format="content_and_artifact")
    def write(text: str) -> tuple[str, Any]:
        """Write a page."""
        return page(1, 2_000), artifact

    thought = {"type": "thinking", "thinking": "Write it all. " * 30, "signature": "c2ln"}
    arguments = {"text": page(3, 2_000)}
    reply = AIMessage(
        [
            thought,
            {"type": "text", "text": "On it."},
            {"type": "tool_use", "id": "c", "name": "write", "input": arguments},
        ],
        tool_calls=[{"name": "write", "args": arguments, "id": "c"}],
    )
    model = Scripted(replies=[reply, AIMessage("Done.")])
    middleware = [GraphmemMiddleware(embedded, budget=2_000, thinking="keep")]
    agent = create_agent(model, [write], middleware=middleware)
    whole = agent.invoke({"messages": "Go."}, THREAD)["messages"]

    _, task, call, result = model.sent[-1]
    assert [task.id, call.id, result.id] == [each.id for each in whole[:3]]
    assert call.content[:2] == reply.content[:2]
    assert call.content[2]["input"] == call.tool_calls[0]["args"]
    assert "cut: memory_disclose" in call.tool_calls[0]["args"]["text"]
    assert "cut: memory_disclose" in result.text
    assert (result.artifact, result.tool_call_id) == (artifact, "c")
    assert whole[1].tool_calls[0]["args"] == arguments
    assert logged(embedded, kind="reasoning") == [thought["thinking"]]
    assert [*map(json.loads, logged(embedded, kind="tool_call"))] == [arguments]


def test_by_the_older_rule_the_thinking_that_began_a_turn_outlasts_a_fold(embedded):
    replies = [calls("page", number=n) for n in range(12)]
    replies[0].content = [{"type": "reasoning", "reasoning": "Read on.", "extras": {"signature": "c2ln"}}]
    replies.append(AIMessage("Done."))
    model, agent = agent_of(embedded, replies, budget=1_500, count_tokens=words, thinking="keep")
    agent.invoke({"messages": "Go."}, THREAD)
    assert any(each.text.startswith("[Folded") for each in model.sent[-1])
    assert replies[0].content in [each.content for each in model.sent[-1]]


def test_media_unknown_blocks_and_malformed_calls_are_logged_and_sent_as_they_are(embedded):
    image = {"type": "image", "base64": "AAEC", "mime_type": "image/png"}
    task = HumanMessage(["Look.", image, {"type": "video", "url": "clip.mp4"}, {"type": "novel", "n": 1}])
    slip = AIMessage("", invalid_tool_calls=[{"name": "page", "args": '{"num', "id": "c", "error": None}])
    system = SystemMessage([{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}])
    model, agent = agent_of(embedded, [AIMessage("Done.")], system=system)
    agent.invoke({"messages": [task, slip, HumanMessage("Again.")]}, THREAD)
    assert model.sent[0][0].content[0] == system.content[0]
    assert "memory_update" in model.sent[0][0].text
    assert model.sent[0][1:3] == [task, slip]
    assert {"Look.", b"\0\1\2", '{"n": 1, "type": "novel"}', '{"num'} <= {*logged(embedded)}


def test_the_session_is_the_given_one_or_the_thread_or_the_conversation(embedded):
    def talk(config=None, **options):
        middleware = [GraphmemMiddleware(embedded, **options)]
        agent = create_agent(Scripted(replies=[AIMessage("Hi.")]), middleware=middleware)
        return agent.invoke({"messages": "Hello."}, config)["messages"][0].id

    talk(THREAD, session="given")
    talk(THREAD, session=embedded.session("object"))
    talk({"configurable": {"thread_id": 7}})
    unnamed = [talk(), talk()]
    assert [each.id for each in embedded.sessions()] == ["given", "object", "7", *unnamed]


def test_each_user_may_have_a_namespace(embedded):
    middleware = GraphmemMiddleware(
        embedded, session=lambda run: embedded.namespace(run.context).session("s")
    )
    replies = [AIMessage("Noted."), calls("memory_grep", pattern="plum"), AIMessage("No.")]
    agent = create_agent(Scripted(replies=replies), middleware=[middleware])
    agent.invoke({"messages": "I like plums."}, context="u1")
    messages = asyncio.run(agent.ainvoke({"messages": "Anything?"}, context="u2"))["messages"]
    assert "No match" in messages[-2].text
    assert logged(embedded.namespace("u1")) == ["I like plums.", "Noted."]


def test_isolated_threads_do_not_see_each_other_and_tools_can_be_chosen(embedded):
    replies = [AIMessage("Noted."), calls("memory_grep", pattern="plum"), AIMessage("No.")]
    model, agent = agent_of(embedded, replies, isolated=True)
    agent.invoke({"messages": "I like plums."}, {"configurable": {"thread_id": "other"}})
    assert "No match" in agent.invoke({"messages": "Anything?"}, THREAD)["messages"][-2].text

    middleware = GraphmemMiddleware(embedded, tools=partial(MemoryTools, only=["memory_grep"]))
    model.replies.append(AIMessage("Hi."))
    create_agent(model, middleware=[middleware]).invoke({"messages": "Hello."})
    assert model.offered == ["memory_grep"]


def test_recalling_adds_no_searchable_copies(embedded):
    replies = [calls("page", number=1), *(calls("memory_search", query="spare key") for _ in range(100))]
    _, agent = agent_of(embedded, [*replies, AIMessage("Done.")], budget=8_000)
    assert FACT in agent.invoke({"messages": "Go."}, THREAD)["messages"][-2].text
    assert (
        len(embedded.grep("flour barrel"))
        == len(embedded.search("flour barrel", tool="page", kind="tool_result"))
        == 1
    )


def test_an_async_run_never_uses_the_store_on_the_event_loop(embedded, monkeypatch):
    replies = [calls("page", number=1), calls("memory_search", query="key"), AIMessage("Done.")]
    _, agent = agent_of(embedded, replies)
    threads = set()
    for name in ("view", "append"):
        real = getattr(Log, name)
        monkeypatch.setattr(Log, name, lambda *a, real=real: threads.add(threading.get_ident()) or real(*a))
    asyncio.run(agent.ainvoke({"messages": "Go."}, THREAD))
    assert threads
    assert threading.get_ident() not in threads


def test_a_budget_too_small_for_the_system_prompt_is_refused(embedded):
    with pytest.raises(GraphmemError, match="a budget of 300 tokens cannot hold the instructions"):
        agent_of(embedded, [], system=page(1), budget=300)[1].invoke({"messages": "Go."}, THREAD)


def test_the_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/langchain_agent.py"), run_name="__main__")
    assert "The cook hid the spare key" in capsys.readouterr().out


class Claude(Scripted):
    @property
    def _llm_type(self):
        return "anthropic-chat"


def thinking_run(memory, kind=Claude, system="Be brief.", **options):
    """What a model that thinks at every step is sent."""
    replies = [*(calls("page", number=n) for n in range(12)), AIMessage("Done.")]
    for step, reply in enumerate(replies[:-1]):
        reply.content = [{"type": "thinking", "thinking": "Read on.", "signature": str(step)}]
        reply.response_metadata = {"model_provider": "anthropic"}
    model = kind(replies=replies)
    middleware = [GraphmemMiddleware(memory, budget=1_500, count_tokens=words, **options)]
    create_agent(model, [page], system_prompt=system, middleware=middleware).invoke({"messages": "Go."})
    return model.sent


def test_signed_thinking_is_sent_only_after_what_it_was_signed_over(embedded):
    requests, kept = thinking_run(embedded), 0
    for sent in requests:
        for at, message in enumerate(sent):
            if message.type == "ai" and message.content and not message.text:
                assert sent[:at] == requests[int(message.content[0]["signature"])]
                kept += "[Folded" in str(sent)
    assert kept
    assert str(requests[-1]).count("cache_control") == 1


@pytest.mark.parametrize(
    "options",
    [
        {"cache_marks": False},
        {"kind": Scripted},
        {"system": SystemMessage([{"type": "text", "text": "Hi.", "cache_control": {"ttl": "1h"}}])},
    ],
)
def test_the_digest_is_not_marked_where_that_is_unwanted_or_may_be_refused(embedded, options):
    last = str(thinking_run(embedded, **options)[-1][1:])
    assert "[Folded" in last
    assert "cache_control" not in last
