"""Commands that ask how things are connected, and how they changed."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click
from rich.padding import Padding
from rich.text import Text

from graphmem.cli import nodes
from graphmem.cli.options import POSITIVE, event_filters, json_option, moment, reads, session_option
from graphmem.cli.output import console, counted, note, show, show_json, table, text
from graphmem.cli.tree import VERBS
from graphmem.evidence.diff import Diff
from graphmem.evidence.path import Path
from graphmem.evidence.period import Period
from graphmem.evidence.timeline import TimelineEntry
from graphmem.model.events import Event
from graphmem.model.text import one_line, to_json
from graphmem.reading import MemoryView

_LONGEST_NAME = 32
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}


@click.command()
@click.argument("entity")
@click.option("-n", "--limit", type=POSITIVE, metavar="N", default=200, help="Only the last N.")
@session_option
@json_option
@reads
def timeline(memory: MemoryView, entity: str, as_json: bool, **arguments: Any) -> None:
    """Follow an identifier, such as an order id or a path, across sessions."""
    entries = memory.timeline(entity, **arguments)
    if as_json:
        show_json(entries)
    else:
        for session, group in groupby(entries, key=lambda entry: entry.session):
            rows = (_timeline_row(entry, entries.entity) for entry in group)
            show(text(f"session {session}", "bold"), Padding.indent(table(("", "", ""), rows), 2))
    if entries.truncated and entries:
        note(f"There is more: raise --limit, or go back with --as-of {entries[0].seq - 1}.", "yellow")
    elif not entries and not as_json:
        note("Nothing in that session mentions it.")


def _timeline_row(entry: TimelineEntry, name: str) -> tuple[Text, Text, Text]:
    how = text(f"{entry.relation} {'as' if entry.relation == 'concluded' else 'by'} {entry.by}")
    if entry.source:
        how += (
            text(f", echoing {entry.source}", "yellow")
            if entry.echo
            else text(f", from {entry.source}", "dim")
        )
    if entry.error:
        how += Text(", failed", "red")
    # A long path would fill every row with the one thing that the reader already knows.
    short = name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:]
    snippet = text(entry.snippet.replace(name, short))
    snippet.highlight_words([short], nodes.MATCH)
    if entry.status != "current":
        snippet += Text.assemble(" [", nodes.status(entry.status, entry.superseded_by), "]")
    return text(entry.id, nodes.ID), how, snippet


@click.command()
@click.argument("id")
@click.option("-n", "--limit", type=POSITIVE, metavar="N", default=10, help="At most N nodes.")
@json_option
@reads
def related(memory: MemoryView, id: str, limit: int, as_json: bool) -> None:
    """List what is closest to an event, a state or an entity, and why."""
    found = memory.related(id, limit=limit)
    if as_json:
        show_json(found)
        return
    for each in found:
        summary = "" if each.session is None else f" {each.summary}"
        why = " · ".join(filter(None, ("; ".join(each.why), each.session)))
        show(Text.assemble(text(each.id, nodes.ID), text(summary)), Padding.indent(text(why, "dim"), 2))
    if not found:
        note("It has no edges, and shares no rare entity with anything.")


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "-n", "--limit", type=click.IntRange(2), metavar="N", default=5_000, help="Stop after meeting N nodes."
)
@json_option
@reads
def path(memory: MemoryView, a: str, b: str, limit: int, as_json: bool) -> None:
    """Show how two events, states or entities are connected."""
    found = memory.path(a, b, limit=limit)
    if as_json:
        show_json(found)
    elif found:
        show(*_path_lines(memory, found))
    else:
        hubs = f" Too common to pass through: {', '.join(found.hubs)}." if found.hubs else ""
        note(f"No path was found.{hubs}")
    if found.truncated:
        note(f"The search stopped at a bound, so there may be {'a better' if found else 'a'} path.", "yellow")


def _path_lines(memory: MemoryView, found: Path) -> Iterator[Text]:
    by_id = {node.id: node for node in found.nodes}
    session = getattr(found.nodes[0], "session", None)
    yield nodes.headline(found.nodes[0])
    for edge, node in zip(found.edges, found.nodes[1:], strict=True):
        step = text(f"  ↓ {VERBS[edge.type][edge.source == node.id]}", "dim")
        if isinstance(target := by_id[edge.target], Event) and edge.start is not None:
            step += text(f" {edge.argument} = " if edge.argument else " ", "dim")
            step += nodes.quotation(memory, target, edge.start, edge.end)
        if (here := getattr(node, "session", session)) != session:
            session = here
            step += text(f", in session {session}", "dim")
        yield step
        yield nodes.headline(node)


@click.command()
@click.argument("a")
@click.argument("b", required=False)
@click.option("-n", "--limit", type=click.IntRange(2), metavar="N", default=200, help="At most N changes.")
@json_option
@reads
def diff(memory: MemoryView, a: str, b: str | None, limit: int, as_json: bool) -> None:
    """Compare two results or states, or two points in time.

    A and B are ids, or else steps or times. One id is compared with what it superseded, and one step or
    time with now.
    """
    found = memory.diff(moment(a), None if b is None else moment(b), limit=limit)
    if as_json:
        show_json(found)
    elif isinstance(found, Diff):
        out = console()
        for line in found.text.split("\n")[:-1]:
            out.print(text(line, _DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
        if found.equal:
            note(f"{found.before} and {found.after} hold the same {found.compared_as}.")
    elif lines := [*_period_lines(found)]:
        show(*lines)
    else:
        note(f"No state or result changed from step {found.start} to step {found.end}.")
    if found.truncated:
        note("There is more: raise --limit.", "yellow")


def _period_lines(period: Period) -> Iterator[Text | Padding]:
    results = [
        Text.assemble((f"{each.previous} → {each.id} ", nodes.ID), text(each.question))
        for each in period.results
    ]
    sections = {
        "States added": [*map(nodes.headline, period.added)],
        "Updated": [*map(nodes.headline, period.updated)],
        "Removed": [*map(nodes.headline, period.removed)],
        "Superseded": [*map(nodes.headline, period.superseded)],
        "Gone stale": [*nodes.stale_lines(period.stale)],
        "Current again": [*map(nodes.headline, period.recovered)],
        "Results that changed": results,
    }
    for title, lines in sections.items():
        if lines:
            yield Text(title, "bold")
            yield from (Padding.indent(line, 2) for line in lines)


@click.command()
@click.argument("field_name", metavar="FIELD")
@event_filters
@json_option
@reads
def changes(memory: MemoryView, field_name: str, as_json: bool, **filters: Any) -> None:
    """List the events at which a field, such as a score, changed."""
    found = memory.changes(field_name, **filters)
    if as_json:
        show_json(found)
        return
    for session, group in groupby(found, key=lambda change: change.session):
        rows = (
            (
                text(each.id, nodes.ID),
                f"{_value(each.before)} → {_value(each.after)}",
                text(_others(each.fields, field_name), "dim"),
            )
            for each in group
        )
        show(text(f"session {session}", "bold"), Padding.indent(table(("", "", ""), rows), 2))
    if not found:
        nodes.note_nothing(memory, _why_no_change(memory, field_name, filters))


def _value(value: object) -> str:
    return one_line(to_json(value), 60)


def _others(fields: dict[str, Any], but: str) -> str:
    return one_line(" ".join(f"{name}={_value(value)}" for name, value in fields.items() if name != but))


def _why_no_change(memory: MemoryView, field: str, filters: dict[str, Any]) -> str:
    known: dict[str, int] = {}
    for event in memory.events(**filters):
        known |= {name: known.get(name, 0) + 1 for name in event.fields}
    if field in known:
        return f"{field!r} is on {counted(known[field], 'event')}, and changes within no session."
    others = one_line(", ".join(sorted(known)), 400) or "none"
    return f"No event has the field {field!r}. Their fields: {others}."


COMMANDS: list[click.Command] = [timeline, related, path, diff, changes]
