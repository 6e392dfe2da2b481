"""Finding a pattern in every byte of the log."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import re2

from graphmem.grep.lines import Cursor
from graphmem.grep.prefilter import prefiltered
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event
from graphmem.model.patterns import compile_pattern
from graphmem.model.text import Payload, decode, encode
from graphmem.rules.recall import recalled_spans


@dataclass(frozen=True, slots=True, kw_only=True)
class Match:
    """A place where the pattern occurs: `memory.read(id)[start:end]` is `text`."""

    id: str
    start: int
    end: int
    text: Payload
    line_number: int
    """Of the line where the match begins, from 1."""
    line: str
    """That line. A long one is clipped around the match, with `…` at each cut."""
    column: int
    """Where in `line` the match begins, from 0."""
    before: tuple[str, ...]
    after: tuple[str, ...]
    session: str
    kind: str
    tool: str | None


@dataclass(frozen=True, slots=True)
class Partial:
    """Why a scan stopped early."""

    reason: Literal["limit", "timeout"]
    first: int
    """The `seq` of the event that was not finished. Going on from it gives its earlier matches again."""

    def __str__(self) -> str:
        return f"the scan stopped at its {self.reason}; raise that, or go on with first={self.first}"


class Matches(list[Match]):
    """Matches in log order."""

    partial: Partial | None = None


class _OutOfTime(Exception):
    pass


def grep(
    view: View,
    pattern: str,
    selection: Selection,
    *,
    literal: bool = False,
    ignore_case: bool = False,
    context: int = 0,
    limit: int | None = None,
    timeout: float | None = None,
) -> Matches:
    regex = _compile(pattern, literal=literal, ignore_case=ignore_case)
    for name, value in (("context", context), ("limit", limit), ("timeout", timeout)):
        if value is not None and not value >= 0:
            raise InputError(f"{name} must be 0 or more, not {value}")
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    matches = Matches()
    known: dict[tuple[str, bool], list[Match]] = {}
    for event, data in prefiltered(view, selection, regex, deadline):
        try:
            _check(deadline)
            content = (event.sha256, event.binary)
            found: Iterable[Match]
            if content in known:
                found = (replace(match, **_origin(event)) for match in known[content])
            else:
                found = _scan(regex, event, data, context, deadline)
            count = len(matches)
            for match in found:
                if len(matches) == limit:
                    matches.partial = Partial("limit", event.seq)
                    return matches
                matches.append(match)
            known[content] = matches[count:]
        except _OutOfTime:
            matches.partial = Partial("timeout", event.seq)
            break
    return matches


def _compile(pattern: str, *, literal: bool, ignore_case: bool) -> Any:
    if not isinstance(pattern, str) or not pattern:
        raise InputError(f"a pattern must be text that is not empty, not {pattern!r}")
    if literal:
        spellings = {pattern, json.dumps(pattern)[1:-1], json.dumps(pattern, ensure_ascii=False)[1:-1]}
        longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        pattern = "|".join(decode(re2.escape(encode(spelling))) for spelling in longest_first)
    else:
        compile_pattern(pattern)  # So that an error quotes the pattern as it was written.
    return compile_pattern(("(?mi)" if ignore_case else "(?m)") + pattern)


def _scan(regex: Any, event: Event, data: bytes, context: int, deadline: float) -> Iterator[Match]:
    cursor: Cursor | None = None
    reached = -1
    recalled: list[tuple[int, int]] | None = None
    for found in regex.finditer(data):
        _check(deadline)
        start, end = found.span()
        if end <= reached or (start == end and not _is_blank_line(data, start)):
            continue
        recalled = recalled_spans(data) if recalled is None else recalled
        if any(first <= start < last for first, last in recalled):
            continue
        cursor = cursor or Cursor(data, binary=event.binary)
        start, end = cursor.whole_characters(start, end)
        cursor.move_to(start)
        reached = end
        text = data[start:end] if event.binary else decode(data[start:end])
        line, column = cursor.line_around(end)
        yield Match(
            start=cursor.offset,
            end=cursor.offset + len(text),
            text=text,
            line_number=cursor.line_number,
            line=line,
            column=column,
            before=cursor.lines_before(context),
            after=cursor.lines_after(context),
            **_origin(event),
        )


def _is_blank_line(data: bytes, position: int) -> bool:
    """The one place where a match of nothing counts, so that `^$` works and `x*` does not flood."""
    return data.startswith(b"\n", position) and (position == 0 or data.startswith(b"\n", position - 1))


def _origin(event: Event) -> dict[str, Any]:
    return {"id": event.id, "session": event.session, "kind": event.kind, "tool": event.tool}


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise _OutOfTime
