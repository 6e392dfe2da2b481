import json

import pytest

from graphmem import DeltaError, MemoryTools, State

FACT = "The vault code is ZX-48213"


def begin(memory):
    run = memory.session("run")
    run.message("user", "Open the vault.")
    return run, run.tool("look", {}, FACT)


def holders(memory):
    """The events in which grep, search and the graph each find the code."""
    searched = {hit.id for hit in memory.search("ZX-48213", 50) if "ZX-48213" in hit.snippet}
    mentions = {edge.source for edge in memory.impact("ZX-48213").edges if edge.type == "MENTIONS"}
    return [{match.id for match in memory.grep("ZX-48213")}, searched, mentions]


def test_a_hundred_cycles_of_recall_then_record_add_no_copy(memory):
    run, fact = begin(memory)
    tools, asked = MemoryTools(run), {"pattern": "ZX-48213"}

    def reply():
        found = tools.call("memory_grep", asked)
        assert FACT in found.text
        return found

    ways = [
        lambda: run.tool("memory_grep", asked, reply().text),
        lambda: run.result(run.call("memory_grep", asked), reply().data),
        lambda: run.tool("mcp__graphmem__memory_grep", asked, FACT),
        lambda: run.tool("mcp__notes__memory_grep", {"pattern": "vault"}, [{"text": reply().text}]),
        lambda: run.tool("memory_search", {"query": "ZX-48213"}, reply().text[:-5]),
        lambda: run.message("system", run.context().text),
        lambda: run.message("user", run.disclose(fact.id).text),
        lambda: run.message("user", reply().text.replace("\n", "\r\n")),
        lambda: run.message("system", f"Be brief.\n\n{run.context().text}\n\nBe kind."),
        lambda: run.message("assistant", f"I found {reply().text} in my notes."),
    ]
    for cycle in range(100):
        ways[cycle % len(ways)]()
    assert holders(memory) == [{fact.id}] * 3
    assert len(memory.requests()) == 1
    call = run.call("open_vault", {"code": "ZX-48213"})
    assert [edge.target for edge in memory.trace(call.id).edges if edge.type == "USES"] == [fact.id]


def test_an_imported_lookup_adds_no_copy_even_after_export(embedded, tmp_path):
    _, fact = begin(embedded)
    use = {
        "type": "tool_use",
        "id": "t1",
        "name": "mcp__graphmem__memory_grep",
        "input": {"pattern": "ZX-48213"},
    }
    result = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": FACT}]}
    messages = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    (tmp_path / "run.json").write_text(json.dumps(messages))
    embedded.import_file(tmp_path / "run.json")
    embedded.export(tmp_path / "log.jsonl")
    copy = embedded.namespace("copy")
    copy.import_file(tmp_path / "log.jsonl")
    assert copy.seq == fact.seq + 2
    assert holders(embedded) == holders(copy) == [{fact.id}] * 3


@pytest.mark.parametrize("name", ["memory_search", "mcp__mem0__memory_search"])
def test_another_programs_tool_of_the_same_name_is_remembered(embedded, name):
    run = embedded.session("run")
    old = run.tool(name, {"query": "vault"}, "Nothing yet")
    new = run.tool(name, {"query": "vault"}, f"<memory>\n{FACT}\n</memory>")
    assert holders(embedded) == [{new.id}] * 3
    assert [event.id for event in embedded.history(new.id)] == [old.id, new.id]


def test_a_users_words_around_pasted_recall_are_remembered(embedded):
    run, fact = begin(embedded)
    for pasted in (MemoryTools(run).call("memory_grep", "ZX").text, run.context().text):
        text = f"{pasted}\n- so try the café's door QD-7731"
        message = run.message("user", text)
        [match] = embedded.grep("QD-7731", first=message.seq)
        assert text[match.start : match.end] == "QD-7731"
        assert embedded.read(message.id) == text
        assert embedded.requests()[-1].intent == "- so try the café's door QD-7731"
        assert message.id in [hit.id for hit in embedded.search("door")]
    assert [match.id for match in embedded.grep("ZX-48213")] == [fact.id]


def test_a_recalled_event_cannot_be_cited(embedded):
    run, _ = begin(embedded)
    copy = run.tool("memory_grep", {"pattern": "ZX"}, MemoryTools(run).call("memory_grep", "ZX").text)
    with pytest.raises(DeltaError, match="only repeats the memory"):
        run.update(add=[State(id="code", type="attribute", summary="The code", cites=[copy.id])])
