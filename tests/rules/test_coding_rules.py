from pathlib import Path

import pytest

from graphmem import Memory, Quote, State
from graphmem.rules.coding_rules import CODING_RULES

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
WINDOW = "[File: /r/a.py (1 lines total)]\n1:x = 1"
READ = ("Read", {"file_path": "/r/a.py"})
VIEW = ("str_replace_editor", {"command": "view", "path": "/r/a.py"})
REPLACE = ("str_replace_editor", {"command": "str_replace", "path": "/r/a.py"})


@pytest.fixture
def embedded_memory(tmp_path):
    with Memory.open(tmp_path / "memory") as memory:
        yield memory


def run(session, call, output="", cwd="/r", **more):
    return session.tool(*call, output, fields={"cwd": cwd}, **more)


def conclude(session, result, text=None):
    cites = [Quote(event=result.id, text=text)]
    session.update(add=[State(id="x", type="knowledge", summary="What it showed", cites=cites)])


@pytest.mark.parametrize(
    ("read", "edit"),
    [
        (READ, ("Bash", {"command": "sed -i s/1/2/ a.py"})),
        (("Bash", {"command": "cat a.py"}), ("Edit", {"file_path": "/r/a.py"})),
        (("Grep", {"pattern": "x", "path": "a.py"}), ("NotebookEdit", {"notebook_path": "/r/a.py"})),
        (("exec_command", {"cmd": "nl -ba a.py | head"}), ("apply_patch", PATCH)),
        (("shell", {"command": ["zsh", "-lc", "cat a.py"]}), ("shell", {"command": ["apply_patch", PATCH]})),
        (VIEW, REPLACE),
        (("bash", {"command": "open a.py"}), ("bash", {"command": "edit 1:1\nx = 2\nend_of_edit"})),
        (("bash", {"command": "tail a.py"}), ("bash", {"command": "cat > a.py <<E\nx = 2\nE"})),
        (READ, ("bash_command", {"keystrokes": "echo x > a.py\n"})),
    ],
)
def test_an_edit_makes_a_conclusion_stale_until_a_read_shows_it_again(memory, read, edit):
    session = memory.session("s")
    conclude(session, run(session, read, WINDOW), "x = 1")
    change = run(session, edit, WINDOW.replace("x = 1", "x = 2"))
    assert (memory.get("x").cause.reason, memory.get("x").cause.by) == ("thing_changed", change.id)
    run(session, READ, "x = 1")
    assert memory.stale() == []


@pytest.mark.parametrize(
    ("call", "output", "more"),
    [
        (("Bash", {"command": "rm a.py"}), "", {"cwd": "/other"}),
        (("Bash", {"command": "rm a.py && ls"}), "The user doesn't want to proceed", {"error": True}),
        (("Bash", {"command": "sed -i s/1 a.py"}), "sed: unterminated", {"error": True}),
        (("bash", {"command": "edit 1:1\nb > a.py"}), "Your proposed edit has introduced errors", {}),
        (REPLACE, "No replacement was performed", {}),
        (READ, "File unchanged since last read.", {}),
    ],
)
def test_a_call_that_left_the_file_alone_raises_no_alarm(memory, call, output, more):
    session = memory.session("s")
    conclude(session, run(session, READ, "x = 1"), "x = 1")
    run(session, call, output, **more)
    assert memory.stale() == []


@pytest.mark.parametrize("call", [("Bash", {"command": "ls"}), ("Glob", {"pattern": "*"})])
def test_a_look_at_one_folder_supersedes_only_a_look_at_that_folder(memory, call):
    first = run(memory.session("one"), call, "a")
    run(memory.session("two"), call, "b", cwd="/other")
    again = run(memory.session("three"), call, "c")
    assert [each.id for each in memory.history(first.id)] == [first.id, again.id]


def test_a_task_belongs_to_its_session(memory):
    session, update = memory.session("s"), ("TaskUpdate", {"taskId": "1", "status": "completed"})
    conclude(session, run(session, ("TaskGet", {"taskId": "1"}), "pending"))
    run(memory.session("other"), update)
    assert memory.stale() == []
    run(session, update)
    assert memory.get("x").status == "stale"


@pytest.mark.parametrize("tool", ["write_stdin", "BashOutput", "wait", "ACTION3", "Agent"])
def test_polls_moves_and_subagents_supersede_nothing(embedded_memory, tool):
    session = embedded_memory.session("s")
    conclude(session, run(session, (tool, {"id": 1}), "first"))
    run(session, (tool, {"id": 1}), "second")
    assert embedded_memory.stale() == []


@pytest.mark.parametrize("host", ["claude-code", "codex", "swe-agent", "mini-swe-agent"])
def test_in_a_real_history_a_read_of_a_file_that_was_then_edited_is_stale(embedded_memory, data, host):
    memory = embedded_memory
    memory.import_file(data / host)
    results = list(memory.events(kind="tool_result"))
    last = {(each.session, thing): each for each in results for thing in each.changes}
    read = next(
        each
        for each in results
        if any(last.get((each.session, thing), each).seq > each.seq for thing in each.reads)
    )
    conclude(memory.session(read.session), read)
    assert memory.get("x").status == "stale"


def test_the_docs_list_every_built_in_rule():
    page = (Path(__file__).parents[2] / "docs" / "tool-rules.md").read_text(encoding="utf-8")
    assert [rule.tool for rule in CODING_RULES if f"`{rule.tool}`" not in page] == []
