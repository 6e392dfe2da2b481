"""Commands that look after a memory."""

import logging
import sys
from collections.abc import Sequence
from typing import Any

import click

from graphmem.cli.options import json_option, open_memory, target
from graphmem.cli.output import counted, note, progress, show_json, show_text
from graphmem.maintenance.forgetting import ForgetReport
from graphmem.memory import Memory
from graphmem.model.errors import InputError, NotFoundError

DAMAGED = 1
_SHOWN_IDS = 12
_REMEDIES = {
    "graph": "`graphmem rebuild` repairs the graph.",
    "log": "The log is damaged: restore a backup, or `graphmem forget` an event whose payload is lost.",
    "store": "The database is damaged: restore a backup, or `graphmem migrate` to a new store.",
}


class Warnings(logging.Handler):
    """Tells whoever runs a command, once, that it is reading a partial copy."""

    def emit(self, record: logging.LogRecord) -> None:
        context, message = click.get_current_context(silent=True), record.getMessage()
        if context and message not in context.meta and context.info_name not in ("status", "hook"):
            context.meta[message] = True
            note(f"warning: {message}", "yellow")


def outdated_note(events: int) -> str:
    return (
        f"{counted(events, 'event')} came before this version's rules; "
        "`graphmem rebuild` would bring old events up to date"
    )


@click.command()
@json_option
def verify(as_json: bool) -> None:
    """Check hashes, and the graph against the log.

    The exit code is 1 if anything is wrong.
    """
    with progress("Verifying") as advance:
        report = open_memory().verify(progress=advance)
    if as_json:
        show_json(
            {
                "ok": report.ok,
                "events": report.events,
                "problems": report.problems,
                "outdated": report.outdated,
            }
        )
    elif report.ok:
        show_text(f"Verified {counted(report.events, 'event')}: all is well.")
    else:
        show_text("\n".join(map(str, report.problems)))
        for part in dict.fromkeys(problem.part for problem in report.problems if problem.part in _REMEDIES):
            note(_REMEDIES[part], "yellow")
    if report.outdated and not as_json:
        show_text(f"{outdated_note(report.outdated)}.")
    if not report.ok:
        click.get_current_context().exit(DAMAGED)


@click.command()
@json_option
def rebuild(as_json: bool) -> None:
    """Derive the graph from the log again.

    It repairs what `verify` finds in the graph, and applies today's rules to old events.
    """
    with progress("Rebuilding") as advance:
        count = open_memory().rebuild(progress=advance)
    if as_json:
        show_json({"events": count})
    else:
        show_text(f"Rebuilt the graph of {counted(count, 'event')}.")


@click.command()
@click.argument("destination", metavar="FOLDER|URI")
@click.option("--all", "every", is_flag=True, help="Every namespace of the store.")
@click.option("--to-namespace", metavar="NAME", help="The name that it gets there. By default, its own.")
@json_option
def migrate(destination: str, every: bool, to_namespace: str | None, as_json: bool) -> None:
    """Copy a memory to another store.

    Run it again to resume, or to bring the copy up to date. The source stays as it is.
    """
    if every and to_namespace:
        raise InputError("--to-namespace names one namespace, so it cannot go with --all")
    source = open_memory()
    held = source.namespaces()
    if not every and source.name not in held:
        raise NotFoundError(f"namespace {source.name!r} is empty; name another, or pass --all")
    reports = []
    with Memory.open(destination) as there:
        for name in held if every else [source.name]:
            with progress("Migrating") as advance:
                report = source.namespace(name).migrate(
                    there.namespace(to_namespace or name), progress=advance
                )
            reports.append(report)
            if not as_json:
                already = f"; {report.already_there:,} already there" if report.already_there else ""
                forgotten = f"; forgot {report.forgotten:,} there too" if report.forgotten else ""
                show_text(f"{name}: copied {counted(report.copied, 'event')}{already}{forgotten}.")
    if as_json:
        show_json(reports)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--session", metavar="ID", help="This session, with its subagents.")
@click.option("--before", metavar="TIME", help="All that happened before this time.")
@click.option("--everything", is_flag=True, help="The whole namespace, but for its settings.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", is_flag=True, help="Do not ask first. A script needs this.")
@json_option
def forget(ids: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool, **which: Any) -> None:
    """Erase events and every trace of their text, for good.

    IDS are events, requests or states. What rested on them goes stale.
    With nothing named, it finishes a forget that was interrupted.
    """
    memory = open_memory()
    if not (dry_run or yes):
        note(_account(memory.forget(*ids, **which, dry_run=True)), style="")
        if not sys.stdin.isatty():
            raise InputError("nothing was erased, as there is no terminal to ask on; pass --yes to erase it")
        click.confirm(f"Erase this from {target().namespace!r}, for good?", abort=True, err=True)
    report = memory.forget(*ids, **which, dry_run=dry_run)
    if as_json:
        show_json(report)
    else:
        show_text(_account(report))


def _account(report: ForgetReport) -> str:
    verb = "Would forget" if report.dry_run else "Forgot"
    lists = {
        f"{verb} {counted(len(report.events), 'event')}": report.events,
        "Of these, recalled copies of the others": report.copies,
        "States that go with them": report.removed_states,
        "States that lose their evidence, but keep their own words": report.stale_states,
        "Events that stay, with the very same text": report.shared_with,
    }
    lines = [f"{what}: {_some(ids)}" for what, ids in lists.items() if ids] or ["No event is left to forget."]
    if report.resumed:
        lines.append(f"{'Would finish' if report.dry_run else 'Finished'} a forget that was interrupted.")
    if report.hook_records:
        lines.append(f"{verb} {counted(report.hook_records, 'hook record')} that had been set aside.")
    return "\n".join(lines)


def _some(ids: Sequence[str]) -> str:
    more = len(ids) - _SHOWN_IDS
    return ", ".join(ids[:_SHOWN_IDS]) + (f" and {more:,} more" if more > 0 else "")


COMMANDS: list[click.Command] = [verify, rebuild, migrate, forget]
