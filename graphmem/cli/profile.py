"""`graphmem profile`."""

import click

from graphmem.cli.options import POSITIVE, json_option, reads
from graphmem.cli.output import show_json, show_text
from graphmem.reading import MemoryView


@click.command()
@click.argument("query", required=False)
@click.option("--budget", type=POSITIVE, metavar="TOKENS", default=1_000, help="The most it may take.")
@json_option
@reads
def profile(memory: MemoryView, query: str | None, budget: int, as_json: bool) -> None:
    """Say what is known of the user.

    If not all fits, what bears on QUERY is kept.
    """
    found = memory.profile(query, budget=budget)
    if as_json:
        show_json(found)
    else:
        show_text(found.text)


COMMANDS: list[click.Command] = [profile]
