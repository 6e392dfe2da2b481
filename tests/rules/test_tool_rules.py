from datetime import UTC, datetime

import pytest

from graphmem import Event, InputError, Thing, ToolRule
from graphmem.model.settings import Settings
from graphmem.rules.tool_rules import effects_of, folder_of


def bears(tool, arguments, *rules, fields=None, **result):
    common = {"session": "s", "recorded_at": datetime.now(UTC), "tool": tool, "arguments": arguments}
    call = Event(id="e1", seq=1, kind="tool_call", fields=fields or {}, **common)
    return effects_of(
        Event(id="e2", seq=2, kind="tool_result", **common | result), call, Settings(tool_rules=rules)
    )


def test_by_default_a_question_is_a_tool_and_all_its_arguments_in_any_order():
    topic = bears("get", {"a": 1, "b": 2}).topic
    assert topic == bears("get", {"b": 2, "a": 1}, session="other").topic
    assert topic not in (bears("get", {"a": 1, "b": 3}).topic, bears("put", {"a": 1, "b": 2}).topic)


def test_an_isolated_session_shares_neither_questions_nor_things():
    worlds = [{}, {"isolated": True}, {"isolated": True, "session": "other"}]
    found = [bears("Read", {"file_path": "/a"}, **world) for world in worlds]
    assert len({each.topic for each in found}) == len({each.reads for each in found}) == 3


def test_an_error_answers_nothing_and_changes_nothing():
    assert not bears("get", {}, error=True).answers
    assert not bears("Edit", {"file_path": "/a"}, error=True).changes


def test_an_action_supersedes_nothing_and_may_be_named_by_a_glob():
    assert bears("ACTION3", {}, ToolRule(tool="ACTION*", action=True)).topic is None


def test_the_first_rule_whose_conditions_hold_applies():
    rules = ToolRule(tool="fs", when={"op": "view"}, reads=["path"]), ToolRule(tool="fs", changes=["path"])
    view, edit = (bears("fs", {"op": op, "path": "a"}, *rules) for op in ("view", "edit"))
    assert view.reads == edit.changes != ()
    assert view.changes == edit.reads == ()


def test_a_pattern_finds_several_things_in_free_text():
    rule = ToolRule(tool="patch", changes=[Thing(kind="file", pattern=r"File: (\S+)")])
    expected = bears("Read", {"file_path": "a"}).reads[:1] + bears("Read", {"file_path": "b"}).reads[:1]
    assert bears("patch", "File: a\nFile: b", rule).changes[:2] == expected


def test_a_call_without_the_naming_argument_names_nothing():
    assert bears("Read", {}).reads == ()


def test_an_edit_changes_the_file_that_a_read_described_however_its_path_is_spelled():
    read = bears("Read", {"file_path": "/repo/a.py", "offset": 10})
    assert read.reads[0] in bears("Edit", {"file_path": "./lib/../a.py"}, fields={"cwd": "/repo"}).changes


def test_an_edit_does_not_change_another_file_of_the_same_name():
    read = bears("Read", {"file_path": "/one/a.py"})
    assert set(read.reads).isdisjoint(bears("Edit", {"file_path": "/other/a.py"}).changes)


def test_a_shell_call_is_named_by_its_command_and_its_failure_is_a_result():
    failed = bears("Bash", {"command": "pytest", "description": "again"}, error=True)
    assert failed.answers
    assert failed.topic == bears("Bash", {"command": "pytest"}).topic


def test_a_users_rule_comes_before_the_built_in_ones():
    assert bears("Read", {"file_path": "a"}, ToolRule(tool="Read")).reads == ()


def test_a_bad_pattern_is_refused_when_the_rule_is_made():
    with pytest.raises(InputError, match="not a valid pattern"):
        Thing(kind="file", pattern="(")


@pytest.mark.parametrize(
    ("workdir", "cwd", "folder"),
    [("src", "/repo/src", "/repo/src"), ("/other/", "/repo", "/other"), ("src", None, "src"), (None, 3, "")],
)
def test_a_call_ran_in_the_folder_that_is_known_in_full(workdir, cwd, folder):
    assert folder_of({"workdir": workdir}, {"cwd": cwd}) == folder
