import subprocess
import sys
from pathlib import Path

import click
import pytest

from graphmem import State
from graphmem.cli.app import app

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"
READS = [
    "log",
    "show e1",
    "sessions",
    "states",
    "grep e",
    "search fee",
    "trace fee-a",
    "impact e1",
    "stale",
    "history fee-a",
    "context",
    "disclose fee-a",
    "configure",
]


@pytest.mark.parametrize("name", app.commands)
def test_every_command_has_help_and_is_in_the_manual(name):
    command = app.commands[name]
    assert command.help
    assert all(each.help for each in command.params if isinstance(each, click.Option))
    assert f"| `{name}" in MANUAL.read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [*READS, "export", "cypher tool-usage"])
def test_reading_never_creates_a_store(cli, tmp_path, command):
    assert "there is no store" in cli(*command.split(), code=2).stderr
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("command", [*READS, "queries"])
def test_every_read_gives_json(told, command):
    assert isinstance(told.json(*command.split()), list | dict)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show nothing", "nothing has the id"),
        ("show fee-a --raw", "not an event"),
        ("grep (", "not a valid pattern"),
        ("log --since soon", "not a time"),
        ("log --field level", "NAME=VALUE"),
        ("stale --as-of e999", "nothing has the id"),
        ("log --store elsewhere", "--store goes before the command"),
        ("log --namespace=work", "--namespace goes before the command"),
        ("log --nothing", "No such option"),
        ("queries nothing", "no query is named"),
        ("export no/such/folder/log.jsonl", "cannot export"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(told, command, cause):
    result = told(*command.split(), code=2)
    assert cause in result.stderr
    assert not result.stdout


def test_grep_suggests_plain_text_when_a_pattern_may_have_been_meant_as_such(told):
    assert "-F" in told("grep", "costs $80", code=1).stderr
    assert "costs $80" in told("grep", "-F", "costs $80").stdout
    assert "-F" not in told("grep", "-F", "costs $81", code=1).stderr
    assert "-F" not in told("grep", "zebra", code=1).stderr


def test_a_damaged_store_exits_with_3(cli, tmp_path):
    (tmp_path / "embedded").mkdir()
    (tmp_path / "embedded" / "memory.sqlite").write_text("not a database" * 100)
    assert "error" in cli("log", code=3).stderr


def test_recorded_text_is_never_markup_or_an_escape(cli, embedded):
    hostile = "[/bold] :smile: \x1b[2J\x9b\ud83d fee"
    session = embedded.session("[/red]")
    event = session.message("user", hostile)
    session.update(add=[State(id="fee-a", type="[/x]", summary=hostile, cites=[event.id])])
    for command in READS:
        shown = cli(*command.split()).stdout
        assert not {"\x1b", "\x9b"} & set(shown)
        assert "[/bold] :smile:" in shown or command in ("stale", "configure")
    assert cli.json("show", event.id)["payload"] == hostile


def test_a_closed_pipe_is_quiet(cli, embedded):
    embedded.session("s").message("user", "a long line of text\n" * 50_000)
    for command in (["show", "e1"], ["grep", "line.*", "-C", "5", "-n", "5000"]):
        arguments = [sys.executable, "-m", "graphmem", *cli.options, *command]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_environment_names_the_memory(told, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_STORE", told.options[1])
    monkeypatch.setenv("GRAPHMEM_NAMESPACE", "other")
    monkeypatch.setattr(told, "options", [])
    assert "Namespace 'other' is empty" in told("log").stderr
