"""The answer of `memory_search` with `by="session"`."""

from graphmem.context.session_names import SessionNames
from graphmem.model.errors import InputError
from graphmem.model.text import one_line
from graphmem.rendering import lines
from graphmem.search.query import Query
from graphmem.search.scope import scope_of
from graphmem.summary.headlines import SessionHit, search_by
from graphmem.tools.declaring import ToolContext
from graphmem.tools.filters import Narrowing
from graphmem.tools.replies import Reply, Row

_SESSIONS = 5
_NEXT = 'disclose("summary:SESSION") tells more of one, and session=SESSION searches it.'


def is_by_session(by: str) -> bool:
    """Models fill in an argument that they do not need with a word for the default."""
    word = by.strip().lower().removesuffix("s")
    if word not in ("session", "", "none", "null", "event", "topic", "relevance"):
        raise InputError(f"by is session, or left out; not {one_line(by, 40)!r}")
    return word == "session"


def find_sessions(context: ToolContext, query: Query, narrowed: Narrowing, offset: int) -> Reply:
    """The session that asks has the query's very words, so it is left out unless a filter names it."""
    isolation, selection = context.isolation, narrowed.selection
    view, names = isolation.view, SessionNames(isolation)
    asker = None if selection.where.session else isolation.session
    scope = scope_of(view, selection)
    hits = search_by("session", context.searcher, view, query, offset + _SESSIONS + 1, scope, asker=asker)
    rows = [_row(hit, names) for hit in hits if isinstance(hit, SessionHit)]
    if rows:
        ending = narrowed.ending(view, hits)
    elif isolation.isolated:
        ending = "This session is isolated, and sees no other. Leave by out to search it."
    else:
        among = f" with {narrowed.understood}" if narrowed.understood else ""
        ending = f"No other session matches{among}. Try other words, or leave by out to search this one too."
    if rows[offset:]:
        rows[offset] = Row(rows[offset].id, f"Best first. {_NEXT}\n{rows[offset].text}")
    return context.pager.rows(rows, offset, ending, most=_SESSIONS)


def _row(hit: SessionHit, names: SessionNames) -> Row:
    status = "" if hit.status == "current" else f" ({hit.status.upper()})"
    head = f"{names.label(hit.session)}: {hit.summary}".removesuffix(": ")
    return Row(hit.id, f"{head}\n  {lines.name(hit.id)}{status}: {hit.snippet}")
