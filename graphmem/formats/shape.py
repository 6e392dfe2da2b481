"""The neutral shape. A format only translates onto it: pairing, keys and counting are done for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphmem.formats.source import Source
from graphmem.messages.model import Part, Piece
from graphmem.model.text import Payload


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """The items that follow belong to this run, which becomes one session."""

    id: str | None = None
    """The format's own id, which becomes the session's. To go back to a run, give its id again."""
    label: str = "run"
    """A run with no id is known by its content, and its session is named `label-hash`."""
    seed: str = ""
    """What else tells a run with no id from one with the same content. It stays as the run grows."""
    isolated: bool = False
    subagent: bool = False
    """Another run's item `starts` this one, so it never takes a session that the user names for itself."""
    fields: dict[str, Any] = field(default_factory=dict)
    """They go to the run's first event."""


class Recovered(NamedTuple):
    """A part from outside a log's messages. It has an id, and changes the key of no part after it."""

    part: Part


class WholeOutput(NamedTuple):
    """A result that the file holds only a preview of. Its key is the same with or without the output."""

    part: Part
    output: Payload


Parsed = Run | Piece | Recovered | WholeOutput


class Format(NamedTuple):
    """A kind of history file. `read` raises `InputError` for bad input."""

    name: str
    recognise: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Parsed]]
