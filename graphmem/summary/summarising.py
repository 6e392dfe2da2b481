"""The summary of one session, or of a whole memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from graphmem.log.view import View
from graphmem.model.errors import NotFoundError
from graphmem.model.events import Event, EventFilter
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.lines import name
from graphmem.summary.ended import as_it_holds, with_stale_checks
from graphmem.summary.entries import is_command
from graphmem.summary.excerpts import Bounds, Source, excerpt, in_order_of_time, latest_prompts, view_of
from graphmem.summary.goals import open_goals, placed_last
from graphmem.summary.model import Note, Summary
from graphmem.summary.overview import Overview, read_overview, sessions_of, write_overview
from graphmem.summary.standing import search_for_rules, standing_rules
from graphmem.summary.steps import Said, Work, is_by_the_user, read_work
from graphmem.summary.writing import day, minute, notes_on, summary_of

BOUNDS = Bounds(latest=1_000, requests=200, changes=200)
_TOKENS_PER_PROMPT, _FEWEST_PROMPTS, _MOST_PROMPTS = 8, 100, 2_000
_TITLE = "# Memory: a summary of"
_NOTHING = "Nothing to summarise yet."
_RULE_WORTH = 2
_ONGOING_CHARS = 5_000


class SessionNotes(NamedTuple):
    notes: list[Note]
    work: Work
    events: list[Event]
    """Those that were read, in order of time."""
    is_whole: bool


def summarise(source: Source, session: str | None, budget: TokenBudget) -> Summary:
    """Given an isolation scope, it tells only of what that session may see."""
    view = view_of(source)
    session = view.session if session is None else session
    summary = _of_all(source, budget) if session is None else _of_session(source, session, budget)
    if summary.text:
        return summary
    budget.require(tokens := budget.count(_NOTHING), "even a note that there is nothing to say")
    return replace(summary, text=_NOTHING, tokens=tokens)


def notes_on_session(view: View, session: str, bounds: Bounds, *, is_ongoing: bool = False) -> SessionNotes:
    """If the session `is_ongoing`, its end is in view elsewhere, and speed counts for more than reach."""
    found, is_whole = excerpt(view, session, bounds)
    if not is_ongoing and sum(map(is_by_the_user, found)) >= bounds.requests and not is_whole:
        found += (note.event for note in standing_rules(view, search_for_rules(view, session)))
    events = in_order_of_time(found)
    work = as_it_holds(view, read_work(view, events))
    if is_ongoing:
        work.said = _latest_words(work.said)
    rules = {note.event.id: note.worth for note in standing_rules(view, events)}
    notes = [
        replace(note, worth=note.worth + _RULE_WORTH * rules.get(note.event.id, 0))
        for note in notes_on(work, is_ongoing=is_ongoing)
        if not (note.section == "requests" and is_command(note.text))
    ]
    return SessionNotes(with_stale_checks(view, notes), work, events, is_whole)


def _latest_words(said: Sequence[Said]) -> list[Said]:
    """Ranking the agent's sentences is most of a summary's cost, so only its latest words are kept."""
    kept, left = [], _ONGOING_CHARS
    for each in reversed(said):
        if each.event.role != "assistant":
            kept.append(each)
        elif left > 0:
            kept.append(each)
            left -= len(each.text)
    return kept[::-1]


def _of_session(source: Source, session: str, budget: TokenBudget, *, is_only: bool = False) -> Summary:
    """If it `is_only`, it stands for the whole memory, whose goals may be in sessions with no prompt."""
    view = view_of(source)
    if not isinstance(session, str) or not view.select(EventFilter(session=session), 1):
        raise _unknown(view, session)
    notes, work, events, is_whole = notes_on_session(view, session, BOUNDS)
    unread = "" if is_whole else f"the steps before the last {BOUNDS.latest:,} events, and "
    goals = open_goals(source, None if is_only else session)
    return summary_of(
        [*notes, *goals],
        placed_last(work.order, goals),
        budget,
        title=f"{_TITLE} session {name(session)}{_period(events)}",
        left_out=f"Left out: {unread}lesser lines. Use search or grep.",
        is_whole=is_whole,
    )


def _of_all(source: Source, budget: TokenBudget) -> Summary:
    view = view_of(source)
    limit = min(max(budget.tokens // _TOKENS_PER_PROMPT, _FEWEST_PROMPTS), _MOST_PROMPTS)
    prompts, is_all = latest_prompts(source, limit)
    sessions = sessions_of(prompts)
    if len(sessions) == 1 and is_all:
        return _of_session(source, sessions[0], budget, is_only=True)
    overview = read_overview(view, sessions, budget.tokens)
    goals = open_goals(source, None)
    return write_overview(
        Overview(
            overview.sessions,
            [*overview.left, *goals],
            placed_last(overview.order, goals),
            is_whole=overview.is_whole and is_all,
        ),
        standing_rules(view, prompts),
        budget,
        title=f"{_TITLE} the latest sessions" + " (times are UTC)" * any(event.at for event in prompts),
        left_out="Left out: earlier work and lesser lines. Use search or grep, or a session's own summary.",
    )


def _unknown(view: View, session: object) -> NotFoundError:
    if view.session not in (None, session):
        return NotFoundError(f"session {view.session!r} is isolated, so it cannot read session {session!r}")
    when = "" if view.last is None else f" as of step {view.last}"
    return NotFoundError(f"namespace {view.namespace!r} has no session {session!r}{when}")


def _period(events: Sequence[Event]) -> str:
    if not (times := [event.at for event in events if event.at]):
        return ""
    first, last = min(times), max(times)
    if minute(first) == minute(last):
        return f", {minute(first)} UTC"
    return f", {minute(first)} to {minute(last).removeprefix(f'{day(first)} ')} UTC"
