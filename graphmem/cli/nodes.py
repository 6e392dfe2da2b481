"""How states, events and search results look."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.table import Table
from rich.text import Text

from graphmem.cli.output import note, table, text
from graphmem.evidence.subgraph import caption
from graphmem.grep.matching import Match
from graphmem.model.events import Event
from graphmem.model.graph import Entity, Node
from graphmem.model.states import StateNode
from graphmem.model.text import one_line
from graphmem.reading import MemoryView
from graphmem.rendering import lines as wording

ID = "bold cyan"
QUOTE = "green"
MATCH = "bold red"
_STATUS = {"current": "green", "stale": "bold yellow", "superseded": "magenta"}


def status(name: str, superseded_by: str | None = None) -> Text:
    return text(f"{name} by {superseded_by}" if superseded_by else name, _STATUS[name])


def headline(node: Node) -> Text:
    """A node's id and caption, and its status if it is not current."""
    if isinstance(node, Entity):
        return text(node.id, ID)
    line = Text.assemble(text(node.id, ID), " ", text(caption(node)))
    if isinstance(node, StateNode) and node.status != "current":
        line += Text.assemble(" [", _status_of(node), "]")
    return line


def states_table(states: Iterable[StateNode]) -> Table:
    rows = ((text(state.id, ID), state.type, _standing(state), caption(state)) for state in states)
    return table(("id", "type", "status", "summary"), rows)


def _standing(state: StateNode) -> Text:
    return Text(", ").join([_status_of(state), *map(text, wording.standing(state))])


def _status_of(state: StateNode) -> Text:
    if state.retired:
        return text(f"retired at {state.superseded_by}", _STATUS[state.status])
    return status(state.status, state.superseded_by)


def stale_lines(states: Iterable[StateNode]) -> Iterator[Text]:
    for state in states:
        yield headline(state)
        if state.cause:
            yield Text.assemble(("  cause ", "dim"), text(str(state.cause)))
            yield Text.assemble(("  path  ", "dim"), text(" → ".join(state.cause.path)))


def quotation(memory: MemoryView, event: Event, start: int | None, end: int | None) -> Text:
    if event.forgotten:
        return Text("(forgotten)", "dim")
    return text(f"“{one_line(memory.read(event.id)[start:end], 200)}”", QUOTE)


def match_lines(matches: Sequence[Match]) -> Iterator[Text]:
    """A heading for each event, then its lines as grep numbers them, each once."""
    for _, group in groupby(matches, key=lambda match: match.id):
        found = list(group)
        first = found[0]
        origin = " · ".join(filter(None, (first.kind, first.tool, first.session)))
        yield Text.assemble(text(first.id, ID), " ", text(origin, "dim"))
        lines: dict[int, dict[str, Text]] = {}
        around: dict[int, str] = {}
        for match in found:
            around |= dict(enumerate(match.before, match.line_number - len(match.before)))
            around |= dict(enumerate(match.after, match.line_number + 1))
            # A clipped line reads differently around each of its matches.
            line = lines.setdefault(match.line_number, {}).setdefault(match.line, text(match.line))
            # An escaped character is wider than it was.
            start = len(text(match.line[: match.column]))
            line.stylize(MATCH, start, start + len(text(match.text)))
        for number in sorted(lines.keys() | around.keys()):
            for line in lines[number].values() if number in lines else [text(around[number], "dim")]:
                yield Text.assemble((f"{number:>5}{':' if number in lines else '-'} ", "dim"), line)


def note_nothing(memory: MemoryView, message: str) -> None:
    """Explain an empty answer, which may only mean that this is the wrong namespace."""
    if not memory.seq:
        message = f"Namespace {memory.name!r} is empty. Try `graphmem import FILE`, or another --namespace."
    note(message)
