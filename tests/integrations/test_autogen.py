import pytest

pytest.importorskip("autogen_agentchat")

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MultiModalMessage
from autogen_core import CancellationToken, Image
from autogen_core.memory import MemoryContent, MemoryMimeType
from PIL import Image as Picture

from graphmem.integrations.autogen import GraphmemMemory
from graphmem.rendering.estimate import estimate_tokens
from tests.support.frameworks import check_the_handbook_run, example, run_example, run_unblocked, said

handbook, reader = example("handbook"), example("with_autogen")


def size(messages):
    """Without the agent's system message, which a model context never sees."""
    return sum(
        estimate_tokens(str(each.content)) for each in messages[1:] if isinstance(each.content, str)
    ) + sum(
        estimate_tokens(getattr(part, "content", None) or getattr(part, "arguments", None) or str(part))
        for each in messages[1:]
        if isinstance(each.content, list)
        for part in each.content
    )


def agent_of(memory, *moves, own_context=True):
    client = reader.ScriptedClient(lambda step, _: moves[step])
    context = memory.model_context if own_context else None
    tools = [handbook.read_page, *memory.tools]
    agent = AssistantAgent(
        "a", client, memory=[memory], model_context=context, tools=tools, max_tool_iterations=50
    )
    return agent, client.requests


def text(content):
    return MemoryContent(content=content, mime_type=MemoryMimeType.TEXT)


def test_a_long_run_folds_and_recovers_a_folded_fact(memory):
    client = reader.ScriptedClient()
    run_unblocked(reader.run(memory.session("s"), client))
    check_the_handbook_run(memory, "s", client.requests, size)


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_example("with_autogen")
    assert capsys.readouterr().out == handbook.FACT + "\n"


def test_what_was_added_comes_back_whole_until_it_is_cleared(memory):
    ours = GraphmemMemory(memory.session("s"))
    diet = MemoryContent(content={"diet": "vegan"}, mime_type=MemoryMimeType.JSON, metadata={"by": "form"})
    run_unblocked(ours.add(diet))
    [found] = run_unblocked(ours.query("vegan")).results
    assert (found.content, found.mime_type, found.metadata["by"]) == (diet.content, diet.mime_type, "form")

    memory.session("s").update(add=[{"id": "diet", "type": "preference", "summary": "Eats vegan"}])
    run_unblocked(ours.clear())
    run_unblocked(ours.add(text("Vegan on Mondays")))
    restarted = GraphmemMemory(memory.session("s"))
    assert [each.content for each in run_unblocked(restarted.query(text("vegan"))).results] == [
        "Vegan on Mondays"
    ]
    assert len(memory.search("vegan")) == 3


@pytest.mark.parametrize("own_context", [True, False])
def test_another_sessions_fact_is_recalled_once_and_never_copied(embedded, own_context):
    run_unblocked(GraphmemMemory(embedded.session("old")).add(text("Temperatures go in Celsius")))
    agent, requests = agent_of(GraphmemMemory(embedded.session("s")), *["Mild."] * 3, own_context=own_context)
    for _ in range(3):
        run_unblocked(agent.run(task="What are the temperatures?"))
    assert [str(each).count("Celsius") for each in requests] == [1, 1, 1]
    assert len(embedded.grep("Celsius")) == 1
    assert len(embedded.requests(session="s")) == 3


def test_an_isolated_session_recalls_nothing_of_the_others(embedded):
    embedded.session("old").message("user", "Temperatures go in Celsius")
    assert run_unblocked(GraphmemMemory(embedded.session("s", isolated=True)).query("Celsius")).results == []


def test_a_saved_state_is_not_logged_again_but_a_reset_conversation_is(embedded):
    agent, _ = agent_of(GraphmemMemory(embedded.session("s")), "pong")
    run_unblocked(agent.run(task="ping"))
    restarted, _ = agent_of(GraphmemMemory(embedded.session("s")), "pong", "pong")
    run_unblocked(restarted.load_state(run_unblocked(agent.save_state())))
    run_unblocked(restarted.run(task="ping"))
    run_unblocked(restarted.on_reset(CancellationToken()))
    run_unblocked(restarted.run(task="ping"))
    assert said(embedded, "s") == [("user", "ping"), ("assistant", "pong")] * 3


def test_errors_of_any_tool_are_logged_as_errors(embedded):
    moves = ("read_page", {"page": 0}), ("memory_trace", {"id": "nothing"}), "No."
    agent, _ = agent_of(GraphmemMemory(embedded.session("s")), *moves)
    run_unblocked(agent.run(task="Go"))
    first, second = (payload for kind, payload in said(embedded, "s") if kind == "error")
    assert "there is no page 0" in first
    assert second.startswith("<memory>")


def test_long_prompts_arguments_and_images_become_previews(embedded):
    long = "sweep the hall " * 2_000
    agent, requests = agent_of(
        GraphmemMemory(embedded.session("s"), budget=800), ("read_page", {"page": 1, "why": long}), "Done."
    )
    task = MultiModalMessage(content=[long, Image(Picture.new("RGB", (2, 2)))], source="user")
    run_unblocked(agent.run(task=task))
    assert all("memory_disclose e" in str(message.content) for message in requests[-1][1:])
    assert size(requests[-1]) <= 800
    assert said(embedded, "s")[1][1].startswith(b"\x89PNG")
