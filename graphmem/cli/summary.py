"""`graphmem summary`."""

import click

from graphmem.cli.options import POSITIVE, json_option, reads, session_option
from graphmem.cli.output import show_json, show_text
from graphmem.reading import MemoryView


@click.command()
@session_option
@click.option("--budget", type=POSITIVE, metavar="TOKENS", default=4_000, help="The most it may take.")
@json_option
@reads
def summary(memory: MemoryView, session: str | None, budget: int, as_json: bool) -> None:
    """Say where the work stands, in one session or in all."""
    found = memory.summary(session, budget=budget)
    if as_json:
        show_json(found)
    else:
        show_text(found.text)


COMMANDS: list[click.Command] = [summary]
