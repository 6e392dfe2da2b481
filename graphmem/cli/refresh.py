"""The command that compares the memory with the disk."""

import click

from graphmem.cli import nodes
from graphmem.cli.options import json_option, open_memory
from graphmem.cli.output import counted, note, show, show_json, show_text


@click.command()
@click.argument("folder", default=".")
@json_option
def refresh(folder: str, as_json: bool) -> None:
    """Compare the files that states rest on with the disk.

    It reads only those under FOLDER. A state whose text is gone goes stale, until the text is back.

    \b
    git pull && graphmem refresh
    """
    memory = open_memory()
    report = memory.refresh(folder)
    if as_json:
        show_json(report)
        return
    show_text(f"Compared {counted(report.checked, 'file')}, and logged {len(report.logged) or 'none'}.")
    for id, path in report.logged.items():
        show_text(f"  {id} {path}")
    show(*nodes.stale_lines(state for state in memory.stale() if state.id in report.stale))
    show(*(nodes.headline(memory.get(id)) for id in report.current))
    for path, why in report.skipped.items():
        note(f"Skipped {path}: {why}.", "yellow")


COMMANDS: list[click.Command] = [refresh]
