"""Recorded text cannot drive the terminal, or reorder what it shows."""

import json

import click.testing
import pytest

from graphmem import State
from graphmem.cli.nodes import match_lines

CONTROLS = "\u202e\u202a\u2066\u2069\u2028\x9b\x9d\x1b"
PROSE = "שלום\u200f می\u200cخواهم 👩\u200d💻 ❤️"
COMMANDS = [
    *(
        "log",
        "show e1",
        "show e1 --raw",
        "show e2",
        "show e3",
        "show fee",
        "sessions",
        "states",
        "summary",
        "profile",
    ),
    *("grep fee", "search fee", "trace fee", "trace fee --format mermaid", "impact e1", "audit", "stale"),
    *("history e3", "timeline order_1234", "related e3", "path fee e3", "diff e3 e6", "changes fee"),
    *("context", "disclose e1", "export", "log --json", "python read('e1')", "python print(read('e1'))"),
]


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(click.testing._NamedTextIOWrapper, "isatty", lambda _: True)
    monkeypatch.setenv("TERM", "dumb")


def test_no_command_passes_a_control_on(cli, embedded, terminal):
    session = embedded.session("s\u202e")
    said = session.message("user", f"I prefer a low fee {CONTROLS} for order_1234")
    for fee in ("low", "high"):
        result = session.tool("get\u202e", {"id": "order_1234", "x": CONTROLS}, {"fee": fee + CONTROLS})
        if fee == "low":
            session.update(
                add=[State(id="fee", type="fact", summary=f"fee {CONTROLS}", cites=[said.id, result.id])]
            )
    for command in COMMANDS:
        assert not set(CONTROLS) & set(cli(*command.split()).output), command
    assert "fee \\u202e\\u202a" in cli("show", said.id).stdout


def test_an_export_to_a_terminal_means_what_one_to_a_file_does(cli, embedded, terminal, tmp_path):
    embedded.session("s").message("user", f"\\{CONTROLS}")
    embedded.export(file := tmp_path / "export.jsonl")
    assert [*map(json.loads, cli("export").stdout.splitlines())] == [
        *map(json.loads, file.read_bytes().splitlines())
    ]


def test_right_to_left_prose_and_emoji_are_left_alone(cli, embedded):
    embedded.session("s").message("user", PROSE)
    for command in (["log"], ["show", "e1"], ["grep", "שלום"]):
        assert PROSE in cli(*command).stdout


def test_a_match_after_an_escaped_character_is_marked_where_it_is(embedded):
    embedded.session("s").message("user", "a \u202e fee here")
    *_, line = match_lines(embedded.grep("fee"))
    assert line.plain[line.spans[-1].start : line.spans[-1].end] == "fee"
