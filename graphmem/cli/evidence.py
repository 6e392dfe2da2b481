"""Commands that follow the edges between conclusions and their evidence."""

from itertools import groupby
from typing import Any

import click
from rich.padding import Padding
from rich.text import Text

from graphmem.cli import nodes
from graphmem.cli.options import COUNT, POSITIVE, event_filters, json_option, reads
from graphmem.cli.output import counted, note, show, show_json, show_text, table, text
from graphmem.cli.tree import trees
from graphmem.evidence.audit import Finding
from graphmem.evidence.subgraph import Subgraph
from graphmem.model.ids import seq_of
from graphmem.model.text import one_line
from graphmem.reading import MemoryView

_FORMATS = {"mermaid": Subgraph.to_mermaid, "graphml": Subgraph.to_graphml, "json": Subgraph.to_json}


def _walk(name: str, help: str, nothing: str, *, inward: bool) -> click.Command:
    @click.command(name, help=help)
    @click.argument("id")
    @click.option("--depth", type=COUNT, metavar="N", help="Follow at most N edges from ID.")
    @click.option("-n", "--limit", type=POSITIVE, metavar="N", default=200, help="At most N nodes.")
    @click.option("--format", type=click.Choice(list(_FORMATS)), help="Export the graph for another tool.")
    @json_option
    @reads
    def command(
        memory: MemoryView, id: str, depth: int | None, limit: int, format: str | None, as_json: bool
    ) -> None:
        if format and as_json:
            raise click.UsageError("give --format or --json, not both")
        graph = (memory.impact if inward else memory.trace)(id, depth=depth, limit=limit)
        if as_json:
            show_json(graph)
            return
        if format:
            show_text(_FORMATS[format](graph))
            return
        show(*trees(memory, graph, inward=inward))
        if not graph.edges and not graph.cut:
            note(nothing)

    return command


trace = _walk(
    "trace", "Show what a state or a call rests on.", "It rests on nothing else in the log.", inward=False
)
impact = _walk(
    "impact", "Show what rests on a state, an event or an entity.", "Nothing rests on it.", inward=True
)


@click.command()
@json_option
@reads
def stale(memory: MemoryView, as_json: bool) -> None:
    """List the states whose ground has moved, and why."""
    found = memory.stale()
    if as_json:
        show_json(found)
    elif found:
        show(*nodes.stale_lines(found))
    else:
        nodes.note_nothing(memory, "Nothing is stale.")


@click.command()
@click.argument("id")
@json_option
@reads
def history(memory: MemoryView, id: str, as_json: bool) -> None:
    """List the versions of a state or a result, oldest first."""
    chain = memory.history(id)
    if as_json:
        show_json(chain)
    else:
        show(*map(nodes.headline, chain))


@click.command()
@click.option("-n", "--limit", type=POSITIVE, metavar="N", default=1_000, help="Stop after N findings.")
@event_filters
@json_option
@reads
def audit(memory: MemoryView, limit: int, as_json: bool, **filters: Any) -> None:
    """List the values in calls that are unsourced or out of date.

    A value with no source was computed, known beforehand, or made up.
    """
    found = memory.audit(limit=limit + 1, **filters)
    found, more = found[:limit], found[limit:]
    if as_json:
        show_json(found)
    elif found:
        for session, group in groupby(found, key=lambda finding: finding.session):
            rows = table(("", "", "", ""), map(_finding_row, group))
            show(text(f"session {session}", "bold"), Padding.indent(rows, 2))
        note(f"{counted(len(found), 'finding')} in {counted(len({each.id for each in found}), 'call')}.")
    else:
        nodes.note_nothing(memory, "No call has a value that is unsourced or out of date.")
    if more:
        note(f"There is more: raise --limit, or go on with --first {seq_of(more[0].id)}.", "yellow")


def _finding_row(finding: Finding) -> tuple[Text, str, Text, Text]:
    value = text(one_line(finding.value), nodes.QUOTE)
    if finding.argument:
        value = Text.assemble(text(f"{finding.argument}: ", "dim"), value)
    if finding.kind == "no_source":
        why = Text("no source", "yellow")
    else:
        why = text(f"from {finding.source}, superseded by {finding.by}", "magenta")
    return text(finding.id, nodes.ID), finding.tool, value, why


COMMANDS: list[click.Command] = [trace, impact, audit, stale, history]
