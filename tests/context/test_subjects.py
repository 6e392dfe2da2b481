import re

import pytest

from graphmem import MemoryTools, NotFoundError, State
from graphmem.rules.recall import is_all_recalled

SESSION = "3680252d-d4e3-4416-bddd-8f5b5b4fdb7f"


def pages(session, id, **options):
    found = [session.disclose(id, level=1, **options)]
    while found[-1].next and found[-1].next[0] == 1:
        found.append(session.disclose(id, **options))
    return found


def steps(text):
    return re.findall(r"(?m)^- (e\d+) ", text)


@pytest.fixture
def work(memory):
    work = memory.session(SESSION)
    work.message("user", "Rename the flag, and never touch setup.py.")
    first, second = work.call("Bash", {"command": "ls"}), work.call("Bash", {"command": "pwd"})
    memory.session("other").message("user", "Something else")
    work.result(first, "a.py\n# End: nothing follows.")
    work.result(second, "/repo")
    return work


def test_a_range_shows_each_call_with_its_result_however_it_is_spelled(work):
    for spelling in ("e1-e6", "e1..e6", "1-6", "E1 - e6", "e6–e1", "from e1 to e6", "e1:6", "e1-e99"):
        shown = work.disclose(spelling)
        assert steps(shown.text) == ["e1", "e2", "e5", "e3", "e6"], spelling
        assert is_all_recalled(shown.text)
    assert "| a.py\n| # End" in shown.text
    assert steps(work.disclose("e1-e2").text) == ["e1", "e2", "e5"]
    assert steps(work.disclose("e6-e6").text) == ["e3", "e6"]
    assert "In session other:\n- e4 " in work.disclose("e1-e4").text
    with pytest.raises(NotFoundError, match="the latest is e6"):
        work.disclose("e50-e60")


def test_the_pages_of_a_range_hold_each_step_once(embedded):
    work = embedded.session("work")
    work.message("user", "Count.")
    for number in range(60):
        work.tool("count", {"n": number}, f"start\n{'filler ' * 900 * (number == 3)}\nreached {number}")
    shown = pages(work, "e1-e121", budget=900)
    text = "\n".join(page.text for page in shown)
    assert steps(text) == [f"e{seq}" for seq in range(1, 122)]
    assert "characters more: disclose e9]" in text
    assert max(page.tokens for page in shown) <= 900


def test_the_summary_of_a_session_is_one_page(work, memory):
    reader = memory.session("reader")
    for spelling in ("summary:3680252d", f"summary:{SESSION}", "session:3680", "summary of 3680", "3680252d"):
        shown = reader.disclose(spelling)
        assert ("never touch setup.py" in shown.text, shown.next) == (True, None), spelling
        assert is_all_recalled(shown.text)
    assert "never touch" in MemoryTools(work).call("memory_disclose", {"id": "summary"}).text
    assert "nothing yet" in reader.disclose("summary:current").text


def test_a_file_shows_its_history_and_its_last_known_content(memory):
    work, path = memory.session("work"), "/repo/src/app.py"
    work.tool("Write", {"file_path": path, "content": "# App\nlimit = 0\n"}, "Done", at="2025-03-01T14:30Z")
    for number in range(11):
        edit = {"old_string": f"limit = {number}", "new_string": f"limit = {number + 1}"}
        work.tool("Edit", {"file_path": path} | edit, "Done")
    reader = memory.session("reader")
    for spelling in (f"file:{path}", "file: src/app.py", f"file://{path}", path, "app.py"):
        reply = MemoryTools(reader).call("memory_disclose", {"id": spelling, "level": 1})
        assert "- e23 edited by Edit\nContent as of e24:\n| # App\n| limit = 11\n" in reply.text, spelling
    rest = reader.disclose(path, level=2).text
    assert "In session work:\n- e1 written by Write [2025-03-01 14:30]\n" in rest
    assert is_all_recalled(rest)
    reader.tool("Write", {"file_path": "/other/app.py", "content": "other"}, "Done")
    assert "| other" in reader.disclose("file:app.py").text
    with pytest.raises(NotFoundError):
        memory.session("alone", isolated=True).disclose(f"file:{path}")


def test_a_state_keeps_an_id_that_looks_like_something_else(work):
    ids = ("e1-e6", "summary", "summary:other", "file:a.py", "other")
    work.update(add=[State(id=id, type="knowledge", summary="A state") for id in ids])
    for id in ids:
        assert "A state" in MemoryTools(work).call("memory_disclose", {"id": id}).text


def test_an_isolated_session_gets_only_its_own_steps_and_summary(work, memory):
    alone = memory.session("alone", isolated=True)
    alone.message("user", "Hello")
    assert steps(alone.disclose("e1-e99").text) == ["e7"]
    for id in ("e1-e6", "summary:other", "summary:3680", "other", "summary:previous"):
        with pytest.raises(NotFoundError) as refused:
            alone.disclose(id)
        assert "3680252d" not in str(refused.value)


def test_an_edit_reads_as_a_diff_in_every_tool(memory):
    work = memory.session("work")
    edit = {"old_string": 'def f():\n    return "slow"', "new_string": 'def f():\n    return "quick"'}
    call = work.call("MultiEdit", {"file_path": "a.py", "edits": [edit]})
    shown = work.disclose(call.id)
    assert '|  def f():\n| -    return "slow"\n| +    return "quick"\n- file_path: a.py' in shown.text
    assert (shown.raw, shown.start, shown.end) == (memory.read(call.id), 0, len(shown.raw))
    tools = MemoryTools(work)
    for name, arguments in (
        ("grep", {"pattern": "quick"}),
        ("search", {"query": "quick"}),
        ("disclose", {"id": "e1-e1"}),
    ):
        assert '  | +    return "quick"\n' in tools.call(f"memory_{name}", arguments).text
    for pattern, line in (
        ('return "qu.ck"', '+    return "quick"'),
        (r'^ +return \"s[^"]+', '-    return "slow"'),
    ):
        assert f"  | {line}\nEnd." in tools.call("memory_grep", {"pattern": pattern}).text
    assert "\\" not in work.disclose("req1").text + tools.call("memory_grep", {"pattern": "def"}).text


@pytest.mark.parametrize("between", ["\n", "\\", "\u2028"])
def test_the_pages_of_code_lose_nothing_and_none_of_it_starts_a_line(memory, between):
    work = memory.session("work")
    code = between.join(f'#"{number}"é😀' for number in range(200))
    call = work.call("Write", {"content": code, "\n# key": "\n# value"})
    shown = pages(work, call.id, budget=350)
    assert len(shown) > 3
    assert "".join(page.raw for page in shown) == memory.read(call.id)
    assert all(page.raw == memory.read(call.id)[page.start : page.end] for page in shown)
    body = [line for page in shown for line in page.text.splitlines()[1:-1]]
    assert all(line.startswith(("- ", "| ", "e1 characters")) for line in body)
    read = "".join(re.sub(r"^(\| |- content(, continued)?: ?|- .*|e1 .*)", "", line) for line in body)
    assert read == "# value" + "".join(code.splitlines())
