import pytest

from graphmem import MemoryTools, Quote, State

READ = "     7→def total(items):\n     8→\n     9→    return sum(items)\n"
EDIT = {"file_path": "a.py", "old_string": 'say("hi")\nstop()', "new_string": 'say("hi")\nif ok:\n\tgo()'}


@pytest.fixture
def work(memory):
    work = memory.session("work")
    work.tool("report", {}, "name\tqty\r\nbolts\t40\r\n\x1b[31mlow  stock\x1b[0m")
    work.tool("Read", {"file_path": "a.py"}, READ)
    work.tool("Edit", EDIT, "Done")
    work.tool("fetch", {}, {"page": '1\tfirst row\n2\tsecond "row"'})
    return work


def cite(work, quote):
    state = {"id": "noted", "type": "knowledge", "summary": "Noted", "cites": [quote]}
    return MemoryTools(work).call("memory_update", {"add": [state]})


def test_text_as_it_was_printed_resolves_to_its_true_span(work, memory):
    for quote, event, true in [
        ("bolts 40", "e2", "bolts\t40"),
        ("…qty bolts 40…", "e2", "qty\r\nbolts\t40"),
        ("| name\tqty\n| bolts\t40", "e2", "name\tqty\r\nbolts\t40"),
        ("  2: bolts 40", "e2", "bolts\t40"),
        ("e2: \ufffd[31mlow stock", "e2", "\x1b[31mlow  stock"),
        ("def total(items):\n\n    return sum(items)", "e4", READ[7:-1]),
        ("9→ return sum(items)", "e4", "9→    return sum(items)"),
        ('|  say("hi")\n| +if ok:\n| +\tgo()', "e5", r"say(\"hi\")\nif ok:\n\tgo()"),
        ('first row\nsecond "row"', "e8", r"first row\n2\tsecond \"row\""),
    ]:
        reply = cite(work, quote)
        assert not reply.error, reply.text
        [cited] = memory.get("noted").cites
        assert (cited.event, cited.text, memory.read(event)[cited.start : cited.end]) == (event, true, true)
        work.update(remove=["noted"])


def test_a_program_may_quote_numbered_lines_without_their_numbers(work, memory):
    quote = Quote(event="e4", text="total(items):\n    return sum")
    work.update(add=[State(id="total", type="knowledge", summary="It sums", cites=[quote])])
    assert memory.get("total").cites[0].text == "total(items):\n     8→\n     9→    return sum"


def test_an_invented_quote_is_still_refused(work):
    work.call("renamed_update", {"add": [{"cites": ["bolts 41"]}]})
    for quote in (
        "bolts 41",
        "bolts40",
        "name bolts",
        "40 bolts",
        "404: bolts 40",
        "-40",
        "| ",
        "…",
        "-stop()\n+if ok:",
    ):
        assert cite(work, quote).error, quote
