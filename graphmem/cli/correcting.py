"""Commands with which a user has the last word on a state."""

from typing import Any

import click

from graphmem.cli import nodes
from graphmem.cli.options import json_option, open_memory
from graphmem.cli.output import note, show, show_json
from graphmem.memory import Memory
from graphmem.model.states import StateNode


@click.command()
@click.argument("id")
@click.argument("summary", required=False)
@click.option("--content", metavar="TEXT", help="The detail.")
@click.option("--type", metavar="TYPE", help="Another type, such as preference.")
@click.option("--valid-from", metavar="TIME", help="When it begins to hold.")
@click.option("--valid-until", metavar="TIME", help="When it no longer holds.")
@click.option("--done/--open", default=None, help="Whether a goal has been reached.")
@json_option
def correct(id: str, as_json: bool, **changes: Any) -> None:
    """Replace a state with your own words.

    The old version stays in its history, and what was derived from it goes stale.
    """
    memory = open_memory()
    state = memory.correct(id, **changes)
    _report(memory, state, state.supersedes[0], as_json)


@click.command()
@click.argument("id")
@json_option
def retire(id: str, as_json: bool) -> None:
    """Withdraw a state, so that no model is told it again.

    Its history stays, and what was derived from it goes stale. To erase it, use forget.
    """
    memory = open_memory()
    state = memory.retire(id)
    _report(memory, state, state.id, as_json)


def _report(memory: Memory, state: StateNode, old: str, as_json: bool) -> None:
    if as_json:
        show_json(state)
        return
    show(nodes.headline(state))
    if stale := [each.id for each in memory.stale() if each.cause and each.cause.source == old]:
        note(f"Now stale: {', '.join(stale)}", "yellow")


COMMANDS: list[click.Command] = [correct, retire]
