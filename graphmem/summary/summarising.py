"""The summary of one session, or of a whole memory."""

from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.errors import NotFoundError
from graphmem.model.events import EventFilter
from graphmem.rendering.budget import TokenBudget
from graphmem.summary.model import Summary
from graphmem.summary.steps import read_work
from graphmem.summary.writing import notes_on, summary_of

_EVENTS = 1_000


def summarise(source: View | IsolationScope, session: str | None, budget: TokenBudget) -> Summary:
    """Given an isolation scope, it tells only what that session may see."""
    view = source.view if isinstance(source, IsolationScope) else source
    if session is not None and not any(info.events for info in view.sessions([session])):
        raise NotFoundError(f"there is no session {session!r} in namespace {view.namespace!r}")
    work = read_work(view, view.select(EventFilter(session=session), _EVENTS, newest_first=True)[::-1])
    return summary_of(notes_on(work), work.order, budget)
