"""The one message model. Every dialect is read into it, and all else works on it alone."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from graphmem.messages.places import Data, Path, Place
from graphmem.model.events import Kind
from graphmem.model.text import Payload, fingerprint

if TYPE_CHECKING:
    from graphmem.messages.dialect import Dialect

Role = Literal["system", "user", "assistant", "tool"]


@dataclass(slots=True, kw_only=True)
class Part:
    """A text, a thought, an attachment, a call or a result. Each becomes one event."""

    kind: Kind
    payload: Payload
    role: str | None = None
    name: str | None = None
    tool: str | None = None
    call_id: str | None = None
    """Shared by a call and its result. `ingest/pairing.py` has the rule for repeated and missing ids."""
    id: str | None = None
    """The format's own id for the record, in a run that has one. Items of one record may share it."""
    identity: str | None = None
    """With the session, all that the key depends on: for an event that may be logged live too, or copied."""
    error: bool = False
    at: datetime | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    injected: bool = False
    starts: str | None = None
    """The id of the run that this call, or this result's call, started."""
    places: tuple[Place, ...] = field(default=(), compare=False)
    """Where its payload is in the message. A part with no place is never cut."""
    block: Path = field(default=(), compare=False)
    """For a result: its block, or nothing if it is the whole message."""


class NotUnderstood(NamedTuple):
    """A part to count in the report. If it has any text, the format also gives it as an item."""

    kind: str


class LeftOut(NamedTuple):
    """A record that is understood, but is no history. It is counted in the report."""

    kind: str


class Notice(NamedTuple):
    """Something to tell the user, once for all the files that give it."""

    text: str


Piece = Part | NotUnderstood | LeftOut | Notice


class Setting(NamedTuple):
    """What of a message stays in force after its step is folded, such as a tool that it adds."""

    data: Data
    slot: str
    """A later setting takes the place of an earlier one in the same slot."""


@dataclass(kw_only=True)
class Message:
    """One member of a list that is sent to a model."""

    dialect: "Dialect"
    data: Data
    """The original, as plain data."""
    role: Role
    """All that a model writes is the `assistant`'s, and all that answers it is a `tool`'s."""
    parts: list[Part]
    """There may be none: encrypted reasoning cannot be read."""
    thinking: tuple[Path, ...] = ()
    """Its blocks of thinking that Anthropic signed, and so bound to all that came before them."""
    citations: tuple[Path, ...] = ()
    """Its pointers to documents, which count them from the start of the list that it answered."""
    sealed: int = 0
    """How many bytes it has that the model reads and we cannot."""
    defines: tuple[str, ...] = ()
    refers: tuple[str, ...] = ()
    """Ids that an earlier message `defines`, which must then be sent too."""
    fragment: bool = False
    """It is one of several members that make one reply."""
    setting: Setting | None = None
    opaque: bool = False
    """It only names something that the provider has stored, which may be a call."""

    @cached_property
    def fingerprint(self) -> str:
        """The same for messages that say the same, wherever their cache breakpoints are."""
        said = (each for part in self.parts for each in (part.kind, part.call_id or "", part.payload))
        return fingerprint(self.role, str(len(self.thinking)), *said)
