"""Finding the calls that rest on nothing, or on something out of date."""

from dataclasses import dataclass
from typing import Literal

from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.provenance import values_of


@dataclass(frozen=True, slots=True)
class Finding:
    """A value in a call that deserves a second look."""

    id: str
    kind: Literal["no_source", "superseded_source"]
    session: str
    tool: str
    argument: str
    value: str
    source: str | None = None
    by: str | None = None


def audit(view: View, selection: Selection, *, limit: int | None) -> list[Finding]:
    """The first `limit` findings among the selected calls, in log order."""
    found: list[Finding] = []
    for page in selection.pages(view):
        calls = view.whole([e for e in page if e.kind == "tool_call" and e.is_content])
        edges = view.edges([call.id for call in calls], ["USES"], "out", 100_000)
        sourced = {(edge.source, edge.argument) for edge in edges if not edge.echo}
        found += (
            Finding(call.id, "no_source", call.session, call.tool or "", value.argument, value.text)
            for call in calls
            for value in values_of(call.arguments, ())
            if (call.id, value.argument) not in sourced
        )
    return found[:limit]
