"""Where a call's arguments came from, by rule."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from graphmem.model.events import Event
from graphmem.model.graph import Edge
from graphmem.model.identifiers import identifiers
from graphmem.model.quotes import spellings
from graphmem.model.text import Payload

USES_PER_CALL = 32
_WORD_CHARACTER = re.compile(r"[A-Za-z0-9_]")


class Seen(NamedTuple):
    """An earlier event, as a possible source."""

    event: Event
    payload: Payload
    asked: str = ""
    """For a result: its call's arguments, as text."""


class Value(NamedTuple):
    """An identifier in a call's arguments."""

    argument: str
    text: str


class Standing(IntEnum):
    """How good a source is. Lower is better."""

    ORIGIN = 0
    """A person said it, or a tool gave it without being told it."""
    INSTRUCTION = 1
    CONFIRMATION = 2
    """A tool was given the value, and answered with it."""
    ECHO = 3
    """The agent's own words, or an error that repeats them."""


class Source(NamedTuple):
    standing: Standing
    event: str
    start: int
    end: int


def leaves(arguments: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each text and whole number in the arguments, with its path."""
    if isinstance(arguments, dict):
        for name, value in arguments.items():
            yield from leaves(value, f"{path}.{name}" if path else name)
    elif isinstance(arguments, list):
        for index, value in enumerate(arguments):
            yield from leaves(value, f"{path}[{index}]")
    elif isinstance(arguments, str | int) and not isinstance(arguments, bool):
        yield path, str(arguments)


def values_of(arguments: Any, patterns: Sequence[str]) -> list[Value]:
    """The values worth tracing. An argument that is one identifier comes before those inside longer text."""
    texts = sorted(leaves(arguments), key=lambda leaf: " " in leaf[1])
    values: list[Value] = []
    for path, text in texts:
        values += (Value(path, name) for name in identifiers(text, patterns, USES_PER_CALL - len(values)))
        if len(values) == USES_PER_CALL:
            break
    return values


def best_source(value: str, candidates: Sequence[Seen]) -> Source | None:
    """The newest of the best sources among `candidates`, which are in log order."""
    best: Source | None = None
    forms = list(spellings(value))
    for seen in reversed(candidates):
        if (span := _find(forms, seen.payload)) is None:
            continue
        standing = _standing(seen, forms)
        if best is None or standing < best.standing:
            best = Source(standing, seen.event.id, *span)
            if standing is Standing.ORIGIN:
                break
    return best


def uses(call: Event, value: Value, source: Source) -> Edge:
    echo = source.standing is Standing.ECHO
    return Edge("USES", call.id, source.event, call.seq, source.start, source.end, value.argument, echo)


def _standing(seen: Seen, forms: Sequence[str]) -> Standing:
    event = seen.event
    if event.kind == "tool_result":
        if _find(forms, seen.asked) is None:
            return Standing.ORIGIN
        return Standing.ECHO if event.error else Standing.CONFIRMATION
    if event.kind != "message" or event.role == "assistant":
        return Standing.ECHO
    return Standing.ORIGIN if event.role == "user" and not event.injected else Standing.INSTRUCTION


def _find(forms: Sequence[str], payload: Payload) -> tuple[int, int] | None:
    """The first span that holds the value as a word of its own, not as a part of a longer one."""
    # Latin-1 gives each byte one character, so spans of that text are spans of the bytes.
    text = payload if isinstance(payload, str) else payload.decode("latin-1")
    for form in forms:
        start = text.find(form)
        while start >= 0:
            end = start + len(form)
            escaped = start > 1 and text[start - 2] == "\\"
            if (escaped or not _joined(text, start)) and not _joined(text, end):
                return start, end
            start = text.find(form, start + 1)
    return None


def _joined(text: str, position: int) -> bool:
    return position > 0 and bool(
        _WORD_CHARACTER.match(text, position - 1) and _WORD_CHARACTER.match(text, position)
    )
