"""`graphmem reflect`."""

import os
import shlex
import sys
from typing import TYPE_CHECKING

import click

from graphmem.cli.options import POSITIVE, json_option, open_memory
from graphmem.cli.output import counted, note, show_json, show_text
from graphmem.model.errors import InputError
from graphmem.model.text import one_line

if TYPE_CHECKING:
    from graphmem.agent.models import Model

_SHOWN = 20


@click.command()
@click.option("--model", metavar="NAME", help="provider:name, or the model's name at --base-url.")
@click.option(
    "--base-url",
    metavar="URL",
    help="An OpenAI-compatible server. Its key, if any, is read from GRAPHMEM_API_KEY.",
)
@click.option("--command", metavar="TEXT", help="A program that reads a prompt and prints a reply.")
@click.option("--timeout", type=POSITIVE, metavar="SECONDS", default=300, help="For one reply.")
@click.option("--max-tokens", type=POSITIVE, metavar="N", help="Stop before the model has used more.")
@click.option("--max-events", type=POSITIVE, metavar="N", help="Stop after this many events.")
@json_option
def reflect(
    model: str | None,
    base_url: str | None,
    command: str | None,
    timeout: int,
    max_tokens: int | None,
    max_events: int | None,
    as_json: bool,
) -> None:
    """Turn what was logged since the last time into states.

    Rules keep preferences, changes, checks and outcomes. A model adds facts and decisions, and supersedes
    what has changed. If it is stopped, it resumes where it was.

    \b
    graphmem reflect
    graphmem reflect --command "claude -p" --max-tokens 50000
    """
    chosen, memory = _model(model, base_url, command, timeout), open_memory()
    report = memory.reflect(chosen, max_events=max_events, max_tokens=max_tokens)
    if as_json:
        show_json(report)
    elif not (report.events or report.prompts) and report.is_done:
        show_text("Nothing new to reflect on.")
    else:
        lines = [
            f"{id}  {one_line(getattr(memory.get(id), 'summary', ''), 90)}" for id in report.added[-_SHOWN:]
        ]
        lines += [f"… and {len(report.added) - _SHOWN:,} more"] * (len(report.added) > _SHOWN)
        lines.append(
            f"Added {counted(len(report.added), 'state')}, superseded {len(report.superseded):,} "
            f"and gave {len(report.updated):,} more evidence."
        )
        if report.prompts:
            lines.append(f"Used {counted(report.tokens, 'token')} in {counted(report.prompts, 'prompt')}.")
        show_text("\n".join(lines))
        for refusal in report.refused:
            note(f"refused {refusal.id!r}: {refusal.reason}")
    for failure in report.failures:
        note(f"error: {failure}", style="red")
    if not report.is_done:
        note("Some events are left. Run it again to go on, with a higher limit if it did nothing.")
    if report.failures:
        sys.exit(1)


def _model(name: str | None, base_url: str | None, command: str | None, timeout: int) -> "Model | None":
    if (name and command is not None) or (base_url and not name):
        raise InputError("give --model, with --base-url if it needs one, or else --command")
    if command is not None:
        from graphmem.agent.command import CommandModel

        try:
            # On Windows a backslash parts folders, and escapes nothing.
            words = shlex.split(command if os.name == "posix" else command.replace("\\", "\\\\"))
        except ValueError as error:
            raise InputError(f"cannot read --command: {error}") from None
        return CommandModel(words, timeout=timeout)
    if name:
        from graphmem.agent.providers import ChatModel

        key = os.environ.get("GRAPHMEM_API_KEY") if base_url else None
        return ChatModel(name, base_url=base_url, api_key=key, settings={"timeout": timeout})
    return None


COMMANDS: list[click.Command] = [reflect]
