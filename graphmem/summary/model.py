"""A summary, and the notes that it is chosen from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from graphmem.model.events import Event

Section = Literal["requests", "findings", "changes", "checks", "failures", "open"]


@dataclass(frozen=True, slots=True, kw_only=True)
class SummaryLine:
    """One line of a summary."""

    id: str
    """The event that it quotes."""
    session: str
    at: datetime | None
    """When that happened, if the log says."""
    text: str
    subject: str | None = None
    """The file, the command or the call that it is about."""
    status: str | None = None
    """What became of it, such as `passed`, `stale`, `failed` or `undone`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What someone who takes over the work would want to know. Each section is in the order of events."""

    text: str
    tokens: int
    requests: tuple[SummaryLine, ...] = ()
    """What the user asked, corrected and forbade."""
    findings: tuple[SummaryLine, ...] = ()
    """The agent's conclusions and decisions."""
    changes: tuple[SummaryLine, ...] = ()
    """The files and other resources that changed, and the changes that were undone."""
    checks: tuple[SummaryLine, ...] = ()
    """The latest result of each test, build or script."""
    failures: tuple[SummaryLine, ...] = ()
    open: tuple[SummaryLine, ...] = ()
    """The to-do list or plan, and what has had no answer."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Note:
    """Something that a summary says if it has the tokens. The notes of one event and subject share a line."""

    section: Section
    event: Event
    text: str
    worth: float
    """Ranks it within its section."""
    longer: Sequence[str] = ()
    """Other forms, longest first."""
    place: int = 0
    """Its number among the notes that share its line."""
    starts_line: bool = False
    """It did so in the text that it is from."""
    subject: str | None = None
    status: str | None = None
    label: str = ""
    """Begins the line, and says what a reader must not miss."""

    @property
    def key(self) -> str:
        return f"{self.section} {self.event.id} {self.place} {self.subject or ''}"
