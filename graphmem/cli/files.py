"""The command that follows one file."""

from itertools import groupby
from typing import Any

import click
from rich.padding import Padding

from graphmem.cli import nodes
from graphmem.cli.options import POSITIVE, json_option, reads, session_option
from graphmem.cli.output import note, show, show_json, show_text, table, text
from graphmem.evidence.files import FileHistory
from graphmem.reading import MemoryView


@click.command()
@click.argument("path")
@click.option(
    "-n", "--limit", type=POSITIVE, metavar="N", default=200, help="Only the last N reads and changes."
)
@session_option
@json_option
@reads
def file(memory: MemoryView, path: str, as_json: bool, **arguments: Any) -> None:
    """Show a file's reads and changes, and its last known content."""
    found = memory.file(path, **arguments)
    if as_json:
        show_json(found)
        return
    show(text(found.path, "bold"))
    for session, entries in groupby(found.entries, key=lambda entry: entry.session):
        rows = (
            (text(each.id, nodes.ID), f"{each.time:%Y-%m-%d %H:%M}", text(f"{each.action} by {each.tool}"))
            for each in entries
        )
        show(text(f"session {session}", "dim"), Padding.indent(table(("", "", ""), rows), 2))
    if found.truncated:
        note("There is more: raise --limit.", "yellow")
    _show_content(found)


def _show_content(found: FileHistory) -> None:
    if found.known_at is None:
        since = f" since {found.unknown_since}" if found.unknown_since else ""
        show(text("It is no longer there." if found.deleted else f"Its content is unknown{since}.", "bold"))
        return
    show(text(f"Content after {found.known_at}", "bold"))
    for part in found.parts:
        if part.text is None:
            show(text(f"[lines {part.start} to {part.end or 'the end'} are unknown]", "yellow"))
        else:
            lines = enumerate(part.text.removesuffix("\n").split("\n"), part.start)
            show_text("\n".join(f"{number:>6}\t{line}" for number, line in lines))


COMMANDS: list[click.Command] = [file]
