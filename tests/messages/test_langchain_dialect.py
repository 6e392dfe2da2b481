import json
from pathlib import Path

import pytest

from graphmem import InputError
from tests.support.frameworks import said

INPUTS = Path(__file__).parents[1] / "inputs"
LONG = "calm sea, nothing to report " * 2_000


@pytest.fixture
def lc():
    return pytest.importorskip("langchain_core.messages")


def steps(lc, number, provider="anthropic"):
    history = [lc.SystemMessage("Be brief."), lc.HumanMessage("Read the log.")]
    for n in range(number):
        thought = {"type": "thinking", "thinking": f"Page {n}.", "signature": "c2ln"}
        call = {"name": "page", "args": {"n": n}, "id": f"c{n}"}
        history += [
            lc.AIMessage([thought], tool_calls=[call], response_metadata={"model_provider": provider}),
            lc.ToolMessage(f"Day {n}: {LONG[:800]}", tool_call_id=f"c{n}"),
        ]
    return history


@pytest.mark.parametrize("dump", ["dumpd", "model-dump", "to-dict"])
def test_each_dump_imports(embedded, dump):
    embedded.import_file(INPUTS / f"langchain-{dump}.json", session="s")
    assert said(embedded, "s") == [
        ("user", "How many crates are in bay 4?"),
        ("tool_call", '{"bay": 4}'),
        ("tool_result", "stock KUMQUAT-17"),
        ("assistant", "Bay 4 holds 17 crates."),
    ]
    assert next(embedded.events(kind="tool_result")).arguments == {"bay": 4}


@pytest.mark.parametrize("form", ["objects", "model_dump", "to_dict", "dumpd"])
def test_a_folded_list_comes_back_in_its_own_form_and_can_be_handed_back(embedded, lc, form):
    from langchain_core.load import dumpd

    dump, load = {
        "objects": (lambda each: each, lambda each: each),
        "model_dump": (lambda each: each.model_dump(), lambda each: lc.convert_to_messages([each])[0]),
        "to_dict": (lc.message_to_dict, lambda each: lc.messages_from_dict([each])[0]),
        "dumpd": (dumpd, lambda each: getattr(lc, each["id"][-1])(**each["kwargs"])),
    }[form]
    session, history = embedded.session("s"), [*map(dump, steps(lc, 20))]
    fitted = session.compact(history, 2_000)
    assert [id(fitted[at]) for at in (0, 1, -1)] == [id(history[at]) for at in (0, 1, -1)]
    loaded = [*map(load, fitted)]
    assert {each.type for each in loaded if each.text.startswith("[Folded")} == {"human"}
    assert "cache_control" not in str(loaded)
    assert "signature" not in str(loaded)
    calls = [call["id"] for each in loaded if each.type == "ai" for call in each.tool_calls]
    assert calls == [each.tool_call_id for each in loaded if each.type == "tool"]
    assert session.compact(fitted, 2_000) == fitted
    assert len(said(embedded, "s")) == 2 + 3 * 20


def test_another_providers_thinking_stays(embedded, lc):
    history = steps(lc, 20, "google_genai")
    fitted = embedded.session("s").compact(history, 2_000)
    assert len(fitted) < len(history)
    assert fitted[-2] is history[-2]


def test_the_digest_is_marked_beside_the_callers_own_mark(embedded, lc):
    mark = {"type": "ephemeral", "ttl": "1h"}
    history = [*steps(lc, 20), lc.HumanMessage([{"type": "text", "text": "Well?", "cache_control": mark}])]
    digests = [each for each in embedded.session("s").compact(history, 2_000) if "[Folded" in each.text]
    assert digests[-1].content[0]["cache_control"] == mark


def test_a_call_is_cut_wherever_it_is_repeated(embedded, lc):
    arguments, text = {"text": LONG}, json.dumps({"text": LONG})
    reply = lc.AIMessage(
        [
            {"type": "tool_use", "id": "a", "name": "write", "input": arguments, "partial_json": text},
            {"type": "function_call", "call_id": "b", "id": "fc", "name": "write", "arguments": text},
            {"type": "tool_call", "id": "c", "name": "write", "args": arguments},
            {"type": "invalid_tool_call", "id": "d", "name": "write", "args": text[:-9]},
        ],
        tool_calls=[{"name": "write", "args": arguments, "id": id} for id in "abc"],
        invalid_tool_calls=[{"name": "write", "args": text[:-9], "id": "d", "error": None}],
        additional_kwargs={"tool_calls": [{"id": "a", "function": {"name": "write", "arguments": text}}]},
    )
    history = [lc.HumanMessage("Go."), reply, *(lc.ToolMessage("Done.", tool_call_id=id) for id in "abcd")]
    cut = embedded.session("s").compact(history, 2_000)[1]
    assert len(str(cut)) < len(LONG)
    repeated = [cut.content[0]["input"], json.loads(cut.content[1]["arguments"]), cut.content[2]["args"]]
    assert repeated == [call["args"] for call in cut.tool_calls]
    assert cut.content[3]["args"] == cut.invalid_tool_calls[0]["args"]
    assert [kind for kind, _ in said(embedded, "s")] == ["user", *["tool_call"] * 4, *["tool_result"] * 4]
    assert reply.tool_calls[0]["args"] == {"text": LONG}


@pytest.mark.parametrize(
    "message",
    [
        {"type": "human", "content": 4},
        {"type": "human", "content": [None]},
        {"type": "human", "data": {"text": "Hello there"}},
        {"type": "ai", "content": "", "tool_calls": ["stock"]},
        {"type": "ai", "content": "", "additional_kwargs": "none"},
        {"type": "chat", "content": "Hello"},
    ],
)
def test_a_malformed_message_is_refused(embedded, message):
    with pytest.raises(InputError, match=r"message 1: .* must be"):
        embedded.session("s").compact([message])
