"""A call that holds code, as lines to read: its JSON's escapes undone, and an edit as a diff."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple, Self

from graphmem.model.events import Event
from graphmem.model.text import Payload, printable
from graphmem.rendering import lines
from graphmem.rules.escapes import FILLER, unescaped

MOST_BYTES = 2**21
"""A larger call is shown as it was stored."""

_MOST_ARGUMENTS = 1_000
_COMPARED_LINES = 1_000
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:"]+')
_OLD = re.compile(r"(?<![^.])old(?=_?(?:str|string|text|content|code)?$)", re.IGNORECASE)


class Argument(NamedTuple):
    """A value with nothing nested in it, and its span of the JSON. A string's is inside its quotes."""

    name: str
    start: int
    end: int


class Line(NamedTuple):
    sign: str
    """`+`, `-` or a space in a diff, and otherwise nothing."""
    text: str
    starts: tuple[int, ...]
    """Where it is in the JSON. A line that an edit keeps is there twice."""


class ReadableCall:
    """Any span of a call's JSON can be shown by itself, so pages of it are still spans of the payload."""

    def __init__(self, payload: str, arguments: list[Argument]) -> None:
        self.text = unescaped(payload)
        """As long as the payload, with real line ends."""
        self._arguments = arguments
        by_name = {argument.name: argument for argument in arguments}
        self._edits: dict[Argument, tuple[Argument, Argument]] = {}
        for old in arguments:
            if (new := by_name.get(_OLD.sub("new", old.name), old)) is not old:
                self._edits[old] = self._edits[new] = old, new
        self._lines: dict[Argument, list[Line]] = {}

    @classmethod
    def of(cls, event: Event, payload: Payload) -> Self | None:
        """None for whatever reads as well as it is."""
        if event.kind != "tool_call" or not isinstance(payload, str) or event.size > MOST_BYTES:
            return None
        try:
            if not isinstance(json.loads(payload), dict):
                return None
        except (ValueError, RecursionError):
            return None
        arguments = [*islice(_arguments(payload), _MOST_ARGUMENTS + 1)]
        call = cls(payload, arguments)
        has_code = call._edits or any("\\" in payload[each.start : each.end] for each in arguments)
        return call if has_code and len(arguments) <= _MOST_ARGUMENTS else None

    def show(self, start: int, end: int) -> str:
        """The arguments in a span. An edit is a diff if both of its sides are there whole."""
        shown = []
        for argument in self._arguments:
            if not (start <= argument.start < end or argument.start < start < argument.end):
                continue
            name = lines.name(argument.name)
            edit = self._edits.get(argument)
            if edit and all(start <= side.start < end and side.end <= end for side in edit):
                if argument is edit[0]:
                    diff = "\n".join(line.sign + line.text for line in self._lines_of(argument))
                    shown.append(f"- {name} → {lines.name(edit[1].name)}:\n{lines.quoted(diff)}")
                continue
            text = printable(self._decoded(max(start, argument.start), min(end, argument.end)))
            name += ", continued" * (argument.start < start)
            is_one_line = text.splitlines() == [text.strip()]
            shown.append(f"- {name}: {text}" if is_one_line else f"- {name}:\n{lines.quoted(text)}")
        return "\n".join(shown)

    def lines_at(self, offset: int) -> tuple[list[Line], int]:
        """The lines of the argument or the edit at an offset, and which of them holds it."""
        index = bisect_right(self._arguments, offset, key=lambda argument: argument.end)
        argument = self._arguments[min(index, len(self._arguments) - 1)]
        found = self._lines_of(argument)
        offset = max(offset, argument.start)
        starts = (
            (start, number)
            for number, line in enumerate(found)
            for start in line.starts
            if argument.start <= start <= offset
        )
        return found, max(starts, default=(0, 0))[1]

    def _lines_of(self, argument: Argument) -> list[Line]:
        if argument not in self._lines:
            edit = self._edits.get(argument)
            self._lines[argument] = [*_diff(*map(self._split, edit))] if edit else self._split(argument)
        return self._lines[argument]

    def _split(self, argument: Argument) -> list[Line]:
        found, start = [], argument.start
        for line in self.text[start : argument.end].split("\n"):
            found.append(Line("", line.replace(FILLER, ""), (start,)))
            start += len(line) + 1
        return found

    def _decoded(self, start: int, end: int) -> str:
        return self.text[start:end].replace(FILLER, "")


def _arguments(payload: str) -> Iterator[Argument]:
    """Of valid JSON, in its order. A nested one is named like `edits.0.old_string`."""
    path: list[str | int | None] = []
    for token in _TOKEN.finditer(payload):
        text = token[0]
        if text in ("{", "["):
            path.append(None if text == "{" else 0)
        elif text in ("}", "]"):
            path.pop()
        elif text == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(text)
        elif text != ":":
            quote = text.startswith('"')
            yield Argument(".".join(map(str, path)), token.start() + quote, token.end() - quote)


def _diff(old: list[Line], new: list[Line]) -> Iterator[Line]:
    """With every line that is kept, so that nothing of either side is lost."""
    # Comparing takes quadratic time at worst.
    a, b = [[line.text for line in side[:_COMPARED_LINES]] for side in (old, new)]
    blocks = SequenceMatcher(None, a, b).get_matching_blocks()[:-1]
    i = j = 0
    for next_i, next_j, size in (*blocks, (len(old), len(new), 0)):
        yield from (line._replace(sign="-") for line in old[i:next_i])
        yield from (line._replace(sign="+") for line in new[j:next_j])
        i, j = next_i + size, next_j + size
        for before, after in zip(old[next_i:i], new[next_j:j], strict=True):
            yield Line(" ", before.text, before.starts + after.starts)
