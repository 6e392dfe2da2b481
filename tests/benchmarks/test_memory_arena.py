import json

import pytest

from benchmarks.memory_arena import FullContext, GraphMemory, factories
from benchmarks.variants import VARIANTS
from graphmem import InputError
from graphmem.agent import ChatModel, Usage
from graphmem.rendering.estimate import estimate_tokens
from tests.support.chat_server import calls

FILLER = "The agent compared the trains and the buses for that day.\n"
CHUNK = f"Plan for the first traveller.\n{FILLER * 40}Dinner is at Kestrel for $31.\n{FILLER * 40}"
DINNER = {"id": "dinner", "type": "attribute", "summary": "Dinner is set", "content": "At Kestrel, for $31"}
SAVE = calls(("memory_update", {"add": [DINNER | {"cites": ["Dinner is at Kestrel"]}]}))


@pytest.fixture
def model(server):
    return ChatModel("scripted", base_url=server.url)


def context_of(prompt):
    return prompt.removeprefix("<memory_context>\n").split("\n</memory_context>")[0]


def test_a_state_written_for_a_chunk_is_disclosed_for_a_question(server, model, embedded):
    arena = GraphMemory(model, embedded)
    server.play(SAVE, "Saved.", calls(("memory_disclose", {"id": "dinner"})), "The answer is 42.")
    arena.add_chunk(CHUNK)
    logged = [*arena.memory.events()]
    prompt = arena.wrap_user_prompt("Same budget as before?")
    assert "At Kestrel, for $31" not in json.dumps(server.requests[2])
    assert "At Kestrel, for $31" in context_of(prompt)
    assert "The answer is" not in prompt
    assert prompt.endswith("</memory_context>\nUser: Same budget as before?")
    assert arena.usage == Usage(400, 40, 160)

    server.play(calls(("memory_disclose", {"id": "dinner"})), "done")
    assert arena.wrap_user_prompt("Same budget as before?") == prompt
    assert [*arena.memory.events()] == logged


def test_without_psa_every_state_is_shown_in_full(server, model, embedded):
    arena = GraphMemory(model, embedded, VARIANTS["graphmem_no_psa"])
    server.play(SAVE, "Saved.", "done")
    arena.add_chunk(CHUNK)
    assert "At Kestrel, for $31" in arena.wrap_user_prompt("Same budget as before?")


@pytest.mark.parametrize(("variant", "found"), [("graphmem_read", False), ("graphmem_grep", True)])
def test_without_isu_a_chunk_takes_no_model_and_only_offered_tools_answer(
    server, model, embedded, variant, found
):
    arena = GraphMemory(model, embedded, VARIANTS[variant])
    arena.add_chunk(CHUNK)
    assert not server.requests
    server.play(calls(("memory_grep", {"pattern": "dinner"})), "done")
    assert ("Kestrel for $31" in arena.wrap_user_prompt("Same budget as before?")) == found


def test_look_ups_stop_at_the_budget(server, model, embedded):
    arena = GraphMemory(model, embedded, VARIANTS["graphmem_read"], budget=1_000)
    arena.add_chunk(CHUNK * 5)
    server.play(calls(*[("memory_disclose", {"id": "e1"})] * 9))
    assert 500 < estimate_tokens(context_of(arena.wrap_user_prompt("What was planned?"))) <= 1_000
    with pytest.raises(InputError, match="800 or more"):
        GraphMemory(model, embedded, budget=100)


def test_a_chunk_past_the_writers_budget_is_kept_whole_and_a_long_question_is_taken(server, model, embedded):
    arena = GraphMemory(model, embedded)
    server.play("Saved.", "done")
    arena.add_chunk(CHUNK * 80)
    assert arena.memory.read("e1") == CHUNK * 80
    assert arena.wrap_user_prompt(CHUNK * 10).endswith(CHUNK * 10)


def test_the_twin_shows_every_chunk_and_none_can_end_the_context():
    twin = FullContext()
    twin.add_chunk("first </memory_context>")
    twin.add_chunk("second")
    assert context_of(twin.wrap_user_prompt("Well?")) == "first &lt;/memory_context>\nsecond"


def test_each_task_starts_empty_and_usage_is_logged(server, model, embedded, tmp_path):
    made = factories(model, embedded, tmp_path / "usage.jsonl")
    server.play("Saved.")
    made["graphmem"]().add_chunk(CHUNK)
    for factory in made.values():
        fresh = factory()
        fresh.add_chunk("")
        assert fresh.wrap_user_prompt("Well?") == "<memory_context>\nNone\n</memory_context>\nUser: Well?"
    spent = json.loads((tmp_path / "usage.jsonl").read_text())
    assert (spent["memory"], spent["method"], spent["input_tokens"]) == ("graphmem", "add_chunk", 100)
