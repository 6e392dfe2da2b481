"""Commands that find things: by pattern, by keyword and by query."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import click
from rich.padding import Padding
from rich.text import Text

from graphmem.cli import nodes, options
from graphmem.cli.options import COUNT, POSITIVE, SECONDS, event_filters, json_option, reads, state_filters
from graphmem.cli.output import (
    console,
    counted,
    note,
    plain,
    progress_if_any,
    show,
    show_json,
    show_text,
    table,
    text,
)
from graphmem.memory import Memory
from graphmem.model.errors import InputError, NotFoundError
from graphmem.reading import MemoryView
from graphmem.search.query import Query
from graphmem.search.ranking import Hit
from graphmem.stores.user_cypher import Rows
from graphmem.summary.headlines import SessionHit

NO_MATCH = 1
_PATTERN_SYNTAX = frozenset("$^*+?()[]{}|\\")
_NARROWEST_COLUMN = 13
_MOST_NARROWING_ROWS = 100_000

_param_option = click.option(
    "-p",
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=options.assignments,
    help="A parameter of the Cypher query, as JSON or else as text. Repeatable.",
)


@click.command()
@click.argument("pattern")
@click.option("-F", "--literal", is_flag=True, help="PATTERN is plain text.")
@click.option("-i", "--ignore-case", is_flag=True, help="Match either case.")
@click.option("-C", "--context", type=COUNT, metavar="N", default=0, help="Lines to show around a match.")
@click.option("-n", "--limit", type=POSITIVE, metavar="N", default=1_000, help="Stop after N matches.")
@click.option("--timeout", type=SECONDS, metavar="SECONDS", default=30, help="Stop after this long.")
@event_filters
@json_option
@reads
def grep(memory: MemoryView, pattern: str, as_json: bool, **arguments: Any) -> None:
    """Find a regular expression in every byte of the log.

    The syntax is RE2's. The exit code is 1 if nothing matches.
    """
    with progress_if_any("Building the scan cache"):
        matches = memory.grep(pattern, **arguments)
    if as_json:
        show_json(matches)
    else:
        out = console()
        for line in nodes.match_lines(matches):
            out.print(line, soft_wrap=True)
    if partial := matches.partial:
        note(f"There may be more: raise --{partial.reason}, or go on with --first {partial.first}.", "yellow")
    elif not matches and not as_json:
        special = not arguments["literal"] and not _PATTERN_SYNTAX.isdisjoint(pattern)
        advice = " That was read as a regular expression; -F finds plain text." if special else ""
        nodes.note_nothing(memory, f"No match.{advice}")
    if not matches:
        click.get_current_context().exit(NO_MATCH)


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-n", "--limit", type=POSITIVE, metavar="N", default=10, help="At most N hits.")
@click.option("--by", type=click.Choice(["session"]), help="Rank sessions, and show the best hit of each.")
@click.option("--explain", is_flag=True, help="Show what each signal added to a hit's score.")
@click.option("--pattern", metavar="REGEX", help="Only nodes whose text matches this.")
@click.option("--cypher", metavar="QUERY", help="Only nodes that this Cypher or named query returns.")
@_param_option
@state_filters
@event_filters
@json_option
@reads
def search(
    memory: MemoryView,
    words: tuple[str, ...],
    explain: bool,
    cypher: str | None,
    params: dict[str, Any],
    as_json: bool,
    **arguments: Any,
) -> None:
    """Find the states and events that best answer some words."""
    if params and cypher is None:
        raise click.UsageError("--param is for the query of --cypher, and there is none")
    query = Query(" ".join(words))
    ids = None if cypher is None else _returned_ids(cypher, params)
    hits = memory.search(query.text, ids=ids, **arguments)
    if as_json:
        show_json(hits)
    else:
        for hit in hits:
            _show_hit(hit, query, explain=explain)
    if not hits and not as_json:
        narrowed = "No hits among what --cypher returned. It must return nodes or their ids."
        nodes.note_nothing(
            memory, narrowed if cypher else "No hits. `graphmem grep` finds parts of words too."
        )
    for notice in hits.notices:
        note(f"Note: {notice}.", "yellow")


def _returned_ids(query: str, params: dict[str, Any]) -> list[str]:
    rows = _rows(query, params, max_rows=_MOST_NARROWING_ROWS)
    if rows.truncated:
        raise InputError(f"the query of --cypher gives over {counted(len(rows), 'row')}; narrow it")
    return [id for row in rows for id in _ids_in(list(row.values()))]


def _ids_in(value: object) -> Iterator[str]:
    """Any text may be an id. A node stands for itself, and not for those that its properties name."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _ids_in(value.get("id", list(value.values())))
    elif isinstance(value, list):
        for each in value:
            yield from _ids_in(each)


def _show_hit(hit: Hit, query: Query, *, explain: bool) -> None:
    heading = Text.assemble(text(hit.id, nodes.ID), text(f" {hit.kind} · {hit.session}", "dim"))
    if hit.status != "current":
        heading += Text.assemble(" [", nodes.status(hit.status, hit.superseded_by), "]")
    snippet = text(hit.snippet)
    for start, end, _ in query.words_in(snippet.plain):
        snippet.stylize(nodes.MATCH, start, end)
    summary = [text(hit.summary, "dim")] if isinstance(hit, SessionHit) and hit.summary else []
    show(heading, *(Padding.indent(line, 2) for line in (snippet, *summary)))
    if explain:
        parts = ", ".join(f"{signal} {points:+.2f}" for signal, points in hit.why.items())
        show(Padding.indent(text(f"score {hit.score:.2f}: {parts}", "dim"), 2))


@click.command()
@click.argument("query")
@_param_option
@click.option("--timeout", type=SECONDS, metavar="SECONDS", default=30, help="Stop the query after this.")
@click.option("--max-rows", type=POSITIVE, metavar="N", default=10_000, help="At most N rows.")
@json_option
def cypher(query: str, params: dict[str, Any], timeout: float, max_rows: int, as_json: bool) -> None:
    """Run read-only Cypher, or a named query.

    QUERY is Cypher, a name from `graphmem queries`, or - to read stdin. $namespace is always bound, and on
    Neo4j a query sees every namespace unless it filters on that.
    """
    rows = _rows(query, params, timeout=timeout, max_rows=max_rows)
    if as_json:
        show_json(rows)
    elif rows:
        _show_rows(rows)
    else:
        note("No rows.")
    if rows.truncated:
        note(f"Stopped at {counted(len(rows), 'row')}; raise --max-rows for more.", "yellow")


def _rows(query: str, params: dict[str, Any], **limits: Any) -> Rows:
    if query == "-":
        query = _source(sys.stdin.buffer, "the query on stdin")
    with progress_if_any("Building the graph for Cypher"):
        return options.open_memory().cypher(query, params, **limits)


def _source(file: BinaryIO, what: str) -> str:
    try:
        return file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{what} is not UTF-8: {error}") from None


def _show_rows(rows: list[dict[str, Any]]) -> None:
    """As a table, or a row at a time if there are more columns than can be read side by side."""
    if len(rows[0]) * _NARROWEST_COLUMN <= console().width:
        show(table(list(rows[0]), ([*map(_cell, row.values())] for row in rows)))
        return
    for row in rows:
        show(table(("", ""), ((text(name, "dim"), _cell(value)) for name, value in row.items())), "")


def _cell(value: object) -> Text:
    data = plain(value)
    shown = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return text(shown, "dim" if data is None else "")


@click.command()
@click.argument("name", required=False)
@json_option
def queries(name: str | None, as_json: bool) -> None:
    """List the named queries, or print the Cypher of one."""
    known = {query.name: query for query in Memory.queries()}
    if name is not None and name not in known:
        raise NotFoundError(f"no query is named {name!r}; choose from {', '.join(known)}")
    if as_json:
        show_json(known[name] if name else known.values())
    elif name:
        show_text(known[name].text)
    else:
        rows = (
            (text(each.name, nodes.ID), ", ".join(each.parameters), each.description)
            for each in known.values()
        )
        show(table(("name", "parameters", "gives"), rows))


@click.command()
@click.argument("code", required=False)
@click.option("-f", "--file", type=click.File("rb"), help="Read the code from this file.")
@click.option("--timeout", type=SECONDS, metavar="SECONDS", default=10, help="Stop the code after this.")
@click.option("--memory-mb", type=POSITIVE, metavar="N", default=256, help="At most N MB of memory.")
@click.option("--max-output", type=POSITIVE, metavar="N", default=20_000, help="At most N characters.")
@json_option
@reads
def python(memory: MemoryView, code: str | None, file: BinaryIO | None, as_json: bool, **limits: Any) -> None:
    """Run Python over the log, in a sandbox.

    CODE is the code, a .py file, or - to read stdin, as no CODE also does. It can call events, read, get,
    states, grep, search, trace and changes. What it prints is shown, and then its last expression.
    """
    if file and code is not None:
        raise click.UsageError("give CODE or --file, not both")
    if code is None and not file and sys.stdin.isatty():
        raise click.UsageError("give CODE or --file, or pipe the code in")
    if code is None or code == "-":
        code = _source(file or sys.stdin.buffer, "the code")
    elif code.endswith(".py") and (len(code.split()) == 1 or os.path.isfile(code)):  # noqa: PTH113
        with Path(code).open("rb") as script:
            code = _source(script, code)
    result = memory.python(code, **limits)
    if as_json:
        show_json(result)
    elif result.text:
        show_text(result.text)


COMMANDS: list[click.Command] = [grep, search, cypher, queries, python]
