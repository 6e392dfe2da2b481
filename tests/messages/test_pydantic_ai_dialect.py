import json
from pathlib import Path

import pytest

from graphmem import InputError
from tests.support.frameworks import said

LONG = "calm sea, nothing to report " * 2_000
PNG = b"\x89PNG\xff\xfe\xfb"


@pytest.fixture
def ai():
    return pytest.importorskip("pydantic_ai.messages")


def steps(ai, number, provider="anthropic"):
    history = [ai.ModelRequest([ai.SystemPromptPart("Be brief."), ai.UserPromptPart("Read the log.")])]
    for n in range(number):
        thought = ai.ThinkingPart(f"Page {n}.", signature="c2ln", provider_name=provider)
        result = ai.ToolReturnPart("page", {"day": n, "text": LONG[:800]}, f"c{n}")
        history += [
            ai.ModelResponse([thought, ai.ToolCallPart("page", {"n": n}, f"c{n}")], provider_name=provider),
            ai.ModelRequest([result], instructions="Read on."),
        ]
    return history


def parts_of(messages):
    return [part for message in messages for part in message.parts]


def imported(memory, folder, messages):
    (file := folder / "run.json").write_text(json.dumps(messages))
    memory.import_file(file, session="s")
    return said(memory, "s")


def test_the_json_dump_imports(embedded):
    embedded.import_file(Path(__file__).parents[1] / "inputs/pydantic-ai.json", session="s")
    assert said(embedded, "s") == [
        ("user", "How many crates are in bay 4?"),
        ("tool_call", '{"bay": 4}'),
        ("tool_result", "stock KUMQUAT-17"),
        ("assistant", "Bay 4 holds 17 crates."),
    ]
    result = next(embedded.events(kind="tool_result"))
    assert (result.arguments, result.at.date().isoformat()) == ({"bay": 4}, "2026-12-28")


def test_an_older_dump_imports_with_its_instructions_once(embedded, tmp_path):
    def request(**part):
        return {"kind": "request", "parts": [part], "instructions": "Count."}

    call = {"part_kind": "tool-call", "tool_name": "stock", "args": '{"bay":4}', "tool_call_id": None}
    messages = [
        request(part_kind="user-prompt", content="How many?"),
        {"kind": "response", "parts": [call], "vendor_id": "v"},
        request(part_kind="retry-prompt", tool_name="stock", content=[{"msg": "No bay"}]),
        {"kind": "response", "parts": [{"part_kind": "novel", "words": "Hm"}]},
        request(part_kind="retry-prompt", tool_name=None, content="Say more."),
    ]
    assert imported(embedded, tmp_path, messages) == [
        ("system", "Count."),
        ("user", "How many?"),
        ("tool_call", '{"bay":4}'),
        ("error", '[{"msg":"No bay"}]'),
        ("assistant", '{"part_kind": "novel", "words": "Hm"}'),
        ("system", "Say more."),
    ]


def test_every_kind_of_part_reads_the_same_as_an_object_and_as_json(embedded, tmp_path, ai):
    image = ai.BinaryImage(PNG, media_type="image/png")
    history = [
        ai.ModelRequest(
            [
                ai.InstructionBaselinePart(instructions=[ai.InstructionPart("Count.")]),
                ai.UserPromptPart([ai.TextContent("Look."), image, ai.CachePoint()]),
                ai.SpeechPart(speaker="user", transcript="Quickly."),
                ai.StatePart(key="bay", content="Bay 4 is open.", source=ai.OperatorSource()),
                ai.ModelSettingsDeltaPart(settings={"thinking": "high"}),
                ai.CapabilityLoadDeltaPart(loaded=["stock"]),
            ]
        ),
        ai.ModelResponse(
            [ai.CompactionPart("So far."), ai.FilePart(image), ai.ToolCallPart("stock", {}, "a")]
        ),
        ai.ModelRequest(
            [
                ai.ToolReturnPart("stock", [{"n": "é"}, image], "a"),
                ai.InstructionDeltaPart(id=ai.InstructionId(ai.AgentInstructionSource()), content="Recount."),
            ]
        ),
        ai.ModelResponse([ai.SpeechPart(speaker="assistant", transcript="Seventeen.")]),
    ]
    assert embedded.session("live").compact(history) == history
    log = imported(embedded, tmp_path, json.loads(ai.ModelMessagesTypeAdapter.dump_json(history)))
    assert log == said(embedded, "live")
    assert [payload for _, payload in log] == [
        *("Count.", "Look.", PNG, "Quickly.", "Bay 4 is open.", "So far.", PNG, "{}", '{"n":"é"}', PNG),
        *("Recount.", "Seventeen."),
    ]


@pytest.mark.parametrize("form", ["objects", "json"])
def test_a_folded_list_comes_back_in_its_own_form_and_can_be_handed_back(embedded, ai, form):
    session, history, adapter = embedded.session("s"), steps(ai, 20), ai.ModelMessagesTypeAdapter
    given = history if form == "objects" else json.loads(adapter.dump_json(history))
    fitted = session.compact(given, 2_000)
    assert (id(fitted[0]), id(fitted[-1])) == (id(given[0]), id(given[-1]))
    parts = parts_of(fitted if form == "objects" else adapter.validate_json(json.dumps(fitted)))
    kinds = [part.part_kind for part in parts]
    assert (kinds.count("system-prompt"), kinds.count("thinking")) == (1, 0)
    assert [part for part in parts if part.part_kind == "user-prompt"][-1].content.startswith("[Folded")
    assert session.compact(fitted, 2_000) == fitted
    assert len(said(embedded, "s")) == 2 + 3 * 20


@pytest.mark.parametrize("provider", ["openai", "google-gla"])
def test_another_providers_thinking_stays(embedded, ai, provider):
    history = steps(ai, 20, provider)
    fitted = embedded.session("s").compact(history, 2_000)
    assert len(fitted) < len(history)
    assert fitted[-2] is history[-2]


def test_a_preview_leaves_the_other_parts_and_the_metadata_as_they_are(embedded, ai):
    calls = [ai.ToolCallPart("page", {}, id) for id in "ab"]
    results = [ai.ToolReturnPart("page", "Short.", "a"), ai.ToolReturnPart("page", LONG, "b")]
    results[1].metadata = {"pages": 2}
    history = [*steps(ai, 0), ai.ModelResponse(calls), ai.ModelRequest(results, run_id="r")]
    last = embedded.session("s").compact(history, 2_000)[-1]
    assert last.parts[0] is results[0]
    assert (last.run_id, last.parts[1].metadata) == ("r", results[1].metadata)
    assert "memory_disclose" in last.parts[1].content


def test_a_long_search_that_anthropic_ran_gives_way_to_handles_with_its_call(embedded, ai):
    search = [
        ai.NativeToolCallPart("web_search", {"query": "sea"}, "s"),
        ai.NativeToolReturnPart("web_search", [{"encrypted_content": LONG}], "s"),
        ai.TextPart("Calm."),
    ]
    history = [*steps(ai, 0), ai.ModelResponse(search, provider_name="anthropic")]
    parts = embedded.session("s").compact(history, 2_000)[-1].parts
    assert [(each.part_kind, "memory_disclose" in each.content) for each in parts] == [
        *[("text", True)] * 2,
        ("text", False),
    ]


@pytest.mark.parametrize(
    "parts",
    [
        "Hello",
        ["Hello"],
        [{"content": "Hello"}],
        [{"part_kind": "tool-call", "args": {}}],
        [{"part_kind": "user-prompt", "content": [4]}],
    ],
)
def test_a_malformed_message_is_refused(embedded, parts):
    with pytest.raises(InputError, match=r"message 1: .* must be"):
        embedded.session("s").compact([{"kind": "request", "parts": parts}])
