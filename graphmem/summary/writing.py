"""Choosing the notes that fit a token budget, and writing them out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from graphmem.model.text import printable
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.packing import Chosen, Line, Packer
from graphmem.summary.changes import changed_files, changes
from graphmem.summary.checks import checks_and_failures
from graphmem.summary.findings import findings
from graphmem.summary.model import Note, Section, Summary, SummaryLine
from graphmem.summary.requests import requests
from graphmem.summary.steps import Work
from graphmem.summary.unfinished import unfinished

HEADINGS: Mapping[Section, str] = {
    "requests": "Requests",
    "findings": "Findings and decisions",
    "changes": "Changes",
    "checks": "Checks",
    "failures": "Failures",
    "open": "Open",
}
# Each section has a share first, so that none starves the others. Then the rest goes round again.
_ROUNDS: Sequence[tuple[Section, bool, float]] = (
    ("requests", False, 0.25),
    ("open", False, 0.08),
    ("changes", False, 0.12),
    ("checks", False, 0.1),
    ("findings", False, 0.25),
    ("failures", False, 0.12),
    ("requests", True, 0.2),
    ("findings", False, 0.25),
    ("changes", False, 0.08),
    ("checks", True, 0.05),
    ("failures", True, 0.04),
    ("requests", False, 1),
    ("findings", False, 1),
    *((section, longer, 1) for longer in (False, True) for section in HEADINGS),
)
"""A section, whether its lines grow or more are added, and the share of the budget for that."""


def notes_on(work: Work, *, is_ongoing: bool = False) -> list[Note]:
    """All that a summary of the work could say."""
    files = changed_files(work)
    return [
        *requests(work),
        *findings(work, [pair for file in files for pair in file.undone]),
        *changes(work, files),
        *checks_and_failures(work, files),
        *unfinished(work, is_ongoing=is_ongoing),
    ]


def summary_of(
    notes: Iterable[Note],
    order: Mapping[str, int],
    budget: TokenBudget,
    headings: Mapping[Section, str] = HEADINGS,
    *,
    title: str = "",
    left_out: str = "",
    is_whole: bool = True,
) -> Summary:
    """`order` has each event's place in time. `left_out` ends a text that does not tell everything."""
    ranked = sorted(notes, key=lambda note: -note.worth)
    lines = {section: [_line(note) for note in ranked if note.section == section] for section in HEADINGS}
    packer = Packer(budget, bullet="- ", most_misses=20)
    if title or left_out:
        packer.add([Line("frame", f"{title}\n{left_out}")])
    for section, longer, share in _ROUNDS:
        if longer:
            chosen = packer.chosen
            packer.lengthen((line for line in lines[section] if line.id in chosen), share)
        else:
            packer.add(lines[section], share)
    ordered = sorted(ranked, key=lambda note: (order[note.event.id], note.place))

    def render(chosen: Chosen) -> str:
        sections = _sections(ordered, chosen)
        written = [text for name, heading in headings.items() for text in _written(heading, sections[name])]
        is_all = is_whole and all(note.key in chosen for note in ordered)
        return "\n".join(filter(None, [title * bool(written), *written, left_out * (not is_all)]))

    chosen, text, tokens = packer.finish(render)
    return Summary(text=text, tokens=tokens, **_sections(ordered, chosen))


def _line(note: Note) -> Line:
    return Line(note.key, note.text, note.longer)


def _sections(ordered: Sequence[Note], chosen: Chosen) -> dict[str, tuple[SummaryLine, ...]]:
    sections: dict[str, list[SummaryLine]] = {section: [] for section in HEADINGS}
    shown = [note for note in ordered if note.key in chosen]
    for section, lines in sections.items():
        own = (note for note in shown if note.section == section)
        for _, group in groupby(own, lambda note: (note.event.id, note.subject)):
            first, *others = notes = [*group]
            text = f"{first.label} {chosen[first.key]}".lstrip()
            for before, note in zip(notes, others, strict=False):
                gap = "… " * (note.place > before.place + 1)
                text += ("\n" if note.starts_line else " ") + gap + chosen[note.key]
            lines.append(line_of(first, text))
    return {section: tuple(lines) for section, lines in sections.items()}


def _written(heading: str, lines: Sequence[SummaryLine]) -> Iterator[str]:
    if lines:
        yield f"## {heading}"
    yield from (bullet(line.id, line.text) for line in lines)


def line_of(note: Note, text: str) -> SummaryLine:
    event = note.event
    return SummaryLine(
        id=event.id, session=event.session, at=event.at, text=text, subject=note.subject, status=note.status
    )


def bullet(id: str, text: str) -> str:
    return f"- {id} {indented(text)}"


def indented(text: str) -> str:
    """Stored text never starts a line, so it cannot pose as a heading or an entry."""
    return "\n  ".join(filter(str.strip, printable(text).splitlines()))


def day(time: datetime) -> str:
    return time.date().isoformat()


def minute(time: datetime) -> str:
    return f"{day(time)} {time:%H:%M}"
