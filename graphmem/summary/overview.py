"""Many sessions at a glance: the standing rules, the latest work in order of time, and what it left."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.lines import name
from graphmem.rendering.packing import Chosen, Line, Packer
from graphmem.summary.changes import changed_files
from graphmem.summary.checks import checks_and_failures
from graphmem.summary.ended import as_it_holds, with_stale_checks
from graphmem.summary.entries import Entry, SessionEntries, entry_of, is_command, session_entries
from graphmem.summary.excerpts import Bounds, excerpt, in_order_of_time
from graphmem.summary.model import Note, Section, Summary, SummaryLine
from graphmem.summary.steps import Work, is_by_the_user, read_work
from graphmem.summary.unfinished import unfinished
from graphmem.summary.writing import HEADINGS, minute

_TOKENS_PER_SESSION = 350
_MOST_SESSIONS = 40
_EVENTS, _FEWEST_EVENTS = 600, 60
_OPEN_SESSIONS = 3
_RULES = "Standing rules, in the user's words"
_LEFT: Mapping[Section, tuple[str, float]] = {
    "checks": ("Latest checks", 0.06),
    "failures": ("Failures", 0.01),
    "open": ("Unfinished", 0.08),
}
"""The heading and the share of the budget, for each section that follows the sessions."""


@dataclass(frozen=True, slots=True)
class Overview:
    """What could be said of the latest sessions."""

    sessions: Sequence[SessionEntries] = ()
    """Latest first."""
    left: Sequence[Note] = ()
    """The checks, the failures and what is open, across the sessions."""
    order: Mapping[str, int] = field(default_factory=dict)
    is_whole: bool = True


def sessions_of(prompts: Iterable[Event]) -> list[str]:
    """Those in which something was asked. Of sessions that only repeat a prompt, the latest is given."""
    asked: dict[str, str] = {}
    for event in prompts:
        if not is_command(event.preview):
            asked.setdefault(event.sha256 if is_by_the_user(event) else event.id, event.session)
    return [*dict.fromkeys(asked.values())]


def read_overview(view: View, sessions: Sequence[str], tokens: int, *, told: str | None = None) -> Overview:
    """Of as many of the `sessions` as `tokens` could tell of.

    The session that is `told` elsewhere is read too, as its changes outdate the checks of the others.
    """
    others = [id for id in sessions if id != told]
    chosen = others[: min(max(tokens // _TOKENS_PER_SESSION, 2), _MOST_SESSIONS)]
    most = max(_EVENTS // max(len(chosen), 1), _FEWEST_EVENTS)
    excerpts = [excerpt(view, id, Bounds(most, most // 2, most // 2)) for id in filter(None, (*chosen, told))]
    events = in_order_of_time(event for each in excerpts for event in each.events)
    work = as_it_holds(view, read_work(view, events))
    parts = [_part(work, id) for id in chosen]
    left = [note for note in _left_behind(work, chosen[:_OPEN_SESSIONS]) if note.event.session != told]
    return Overview(
        [entries for entries in map(session_entries, parts) if entries.main],
        with_stale_checks(view, left),
        work.order,
        is_whole=len(chosen) == len(others) and all(each.is_whole for each in excerpts),
    )


def _left_behind(work: Work, latest: Sequence[str]) -> Iterator[Note]:
    """What failed or was left open longer ago has mostly been settled, in ways that no rule can follow."""
    notes = [*checks_and_failures(work, changed_files(work))]
    passes = [note for note in notes if note.status in ("passed", "stale")]
    passed = max((work.order[note.event.id] for note in passes), default=-1)
    yield from (
        note for note in passes if note.event.session in latest or work.order[note.event.id] == passed
    )
    for note in notes:
        if note.status == "failed" and note.event.session in latest and work.order[note.event.id] > passed:
            yield note
    for session in latest:
        yield from unfinished(_part(work, session))


def _part(work: Work, session: str) -> Work:
    said = [each for each in work.said if each.event.session == session]
    return Work(said, [step for step in work.steps if step.call.session == session], work.order)


def write_overview(
    overview: Overview, rules: Sequence[Note], budget: TokenBudget, *, title: str = "", left_out: str = ""
) -> Summary:
    """`rules` has the oldest first. `left_out` ends a text that does not tell everything."""
    standing = [entry_of(note, dated=True)._replace(key=f"rule {note.key}") for note in rules]
    left = {
        section: [entry_of(note, dated=True) for note in overview.left if note.section == section]
        for section in _LEFT
    }
    packer = Packer(budget, most_misses=20)
    packer.add([Line("frame", f"{title}\n{left_out}")])
    _choose(packer, budget, standing, overview.sessions, left)

    def in_order(entries: Iterable[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: overview.order[entry.event.id])

    work = in_order(entry for each in overview.sessions for entry in (*each.main, *each.others))
    parts = [(_RULES, standing), (None, work), *((_LEFT[key][0], in_order(left[key])) for key in _LEFT)]
    entries = [entry for _, listed in parts for entry in listed]

    def render(chosen: Chosen) -> str:
        lines = [text for heading, listed in parts for text in _written(heading, listed, chosen)]
        is_all = overview.is_whole and all(entry.key in chosen for entry in entries)
        return "\n".join(filter(None, [title * bool(lines), *lines, left_out * (not is_all)]))

    chosen, text, tokens = packer.finish(render)
    sections: dict[str, tuple[SummaryLine, ...]] = dict.fromkeys(HEADINGS, ())
    for entry in entries:
        for section, line in entry.forms.get(chosen.get(entry.key, ""), ()):
            sections[section] += (line,)
    return Summary(text=text, tokens=tokens, **sections)


def _choose(
    packer: Packer,
    budget: TokenBudget,
    rules: Sequence[Entry],
    sessions: Sequence[SessionEntries],
    left: Mapping[Section, Sequence[Entry]],
) -> None:
    """The latest session and what is open come before older sessions, and those before any detail."""
    packer.add(_ranked(reversed(rules)), 0.2)
    told: list[SessionEntries] = []
    for each in sessions:
        lines = [Line(f"heading {each.main[0].key}", _heading(each.main[0].event))]
        lines += (entry.line for entry in each.main)
        if told and not _fit(lines, packer.chosen, budget):
            break
        packer.add(lines)
        if not told:
            for section, (_, share) in _LEFT.items():
                packer.add(_ranked(left[section]), share)
        told.append(each)
    others = [entry for each in told for entry in each.others]
    packer.add(_ranked(others), 0.4)
    packer.lengthen(entry.line for each in told for entry in each.main if entry.key in packer.chosen)
    packer.add(_ranked(others))
    packer.add(_ranked(reversed(rules)))
    packer.add(_ranked(entry for entries in left.values() for entry in entries))
    chosen = packer.chosen
    packer.lengthen(line for line in _ranked(others) if line.id in chosen)


def _fit(lines: Iterable[Line], chosen: Chosen, budget: TokenBudget) -> bool:
    return budget.fits("\n".join([*chosen.values(), *(line.short for line in lines)]))


def _ranked(entries: Iterable[Entry]) -> list[Line]:
    return [entry.line for entry in sorted(entries, key=lambda entry: -entry.worth)]


def _written(heading: str | None, entries: Sequence[Entry], chosen: Chosen) -> Iterator[str]:
    """Sessions overlap, so work has a new heading wherever the session or the day changes."""
    head: Event | None = None
    for entry in entries:
        if entry.key in chosen:
            if head is None or not (heading or _goes_on(head, entry.event)):
                head = entry.event
                yield f"## {heading}" if heading else _heading(head)
            yield chosen[entry.key]


def _goes_on(head: Event, event: Event) -> bool:
    same_day = event.at is None or (head.at is not None and head.at.date() == event.at.date())
    return head.session == event.session and same_day


def _heading(event: Event) -> str:
    return f"## {f'{minute(event.at)}, session' if event.at else 'Session'} {name(event.session)}"
