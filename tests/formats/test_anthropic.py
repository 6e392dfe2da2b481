import pytest

from tests.formats.histories import payloads, save, say

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw=="}}
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERg=="}}


def text(words, **rest):
    return {"type": "text", "text": words, **rest}


def use(id, type="tool_use"):
    return {"type": type, "id": id, "name": "look", "input": {}}


def result(id, content, type="tool_result", **rest):
    return {"type": type, "tool_use_id": id, "content": content, **rest}


@pytest.fixture
def load(embedded, tmp_path):
    return lambda *messages, **rest: embedded.import_file(
        save(tmp_path / "f", {"messages": messages, **rest})
    )


def test_blocks_become_events_in_their_order(embedded, load):
    report = load(
        say("user", [IMAGE]),
        say("assistant", [{"type": "thinking", "thinking": "Hm"}, use("a"), use("b")]),
        say("user", [result("b", "No", is_error=True), result("a", "Yes")]),
        system=[text("Be brief.")],
    )
    assert (report.formats, len(embedded.requests())) == (["anthropic"], 1)
    assert payloads(embedded) == ["Be brief.", b"\x89PNG", "Hm", "{}", "{}", "No", "Yes"]
    assert [(e.call, e.error) for e in embedded.events(kind="tool_result")] == [("e5", True), ("e4", False)]


def test_an_image_in_a_result_is_a_blob_and_begins_no_request(embedded, load):
    load(say("user", "Look"), say("assistant", [use("a")]), say("user", [result("a", [text("Shot"), IMAGE])]))
    assert payloads(embedded)[2:] == ["Shot", b"\x89PNG"]
    assert (embedded.get("e4").fields["media_type"], len(embedded.requests())) == ("image/png", 1)


@pytest.mark.parametrize(
    ("source", "payload"),
    [
        (PDF["source"], b"%PDF"),
        ({"type": "text", "media_type": "text/plain", "data": "Terms"}, "Terms"),
        ({"type": "content", "content": "Terms"}, "Terms"),
        ({"type": "url", "url": "https://example.com/a.pdf"}, "https://example.com/a.pdf"),
        ({"type": "file", "file_id": "file_011"}, "file_011"),
    ],
)
def test_a_document_is_an_event_of_its_own(embedded, load, source, payload):
    report = load(say("user", [{"type": "document", "source": source, "title": "Lease"}, text("Sum up")]))
    assert (payloads(embedded), report.not_understood) == (["Sum up", payload], {})
    assert embedded.get("e2").fields["title"] == "Lease"
    assert [request.intent for request in embedded.requests()] == ["Sum up"]


def test_server_tools_are_answered_within_the_message(embedded, load):
    answers = {
        "web_search": [{"type": "web_search_result", "url": "https://example.com"}],
        "web_fetch": {"type": "web_fetch_result", "url": "https://example.com", "content": PDF},
        "code_execution": {"type": "code_execution_tool_result_error", "error_code": "unavailable"},
        "bash_code_execution": {"type": "bash_code_execution_result", "stderr": "No", "return_code": 1},
    }
    pairs = [(use(id, "server_tool_use"), result(id, answers[id], f"{id}_tool_result")) for id in answers]
    report = load(say("assistant", [block for pair in pairs for block in pair]))
    assert (report.calls, report.unanswered_calls, report.not_understood) == (4, 0, {})
    assert [e.error for e in embedded.events(kind="tool_result")] == [False, False, True, True]
    assert "example.com" in embedded.read("e2")
    assert (embedded.read("e4"), embedded.get("e4").fields["url"]) == (b"%PDF", "https://example.com")


def test_citations_are_kept(embedded, load):
    cited = [{"type": "char_location", "cited_text": "Rent is $900"}]
    load(say("assistant", [text("It is $900", citations=cited)]))
    assert embedded.get("e1").fields == {"citations": cited}


def test_an_unknown_block_is_counted_and_kept(embedded, load):
    report = load(say("assistant", [{"type": "hologram", "of": "a cat"}]), system="Hi")
    assert report.not_understood == {"content part hologram": 1}
    assert "a cat" in embedded.read("e2")
