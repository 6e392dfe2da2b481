"""A message with its long parts cut to their two ends, each with a handle that gets the rest back."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from graphmem.context.compaction.folds import Segment
from graphmem.context.compaction.sizes import Sized, size_of
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import handle_of
from graphmem.messages.model import Message, Part
from graphmem.messages.places import get, put, without
from graphmem.rendering.budget import Counter

LARGE_SEQ = 99_999_999

_HANDLE_CHARS = 60
_CHARS_PER_TOKEN = 8
_BLOCK_CHARS = 6_400
"""An image or a file is worth as much as a text this long."""


@dataclass(frozen=True, slots=True)
class Previewer:
    count: Counter
    drops_thinking: bool
    """Signed thinking cannot be cut, but some models take a message without it."""

    def least_size(self, message: Message) -> int:
        """The tokens of the smallest preview, whichever events it will point to."""
        return size_of(self._preview(message, [LARGE_SEQ] * len(message.parts), 0), self.count)

    def fitted(self, sized: Sequence[Sized], segment: Segment) -> dict[int, Message]:
        """By position, the previews that bring a segment within its tokens. Long texts are cut first."""
        whole = sum(sized[at].tokens for at in segment.positions)
        if whole <= segment.tokens:
            return {}
        long = {at: sized[at] for at in segment.positions if sized[at].least < sized[at].tokens}

        def at_width(width: int) -> tuple[dict[int, Message], int]:
            cut = {at: self._preview(each.message, each.seqs, width) for at, each in long.items()}
            cut = {at: each for at, each in cut.items() if each is not long[at].message}
            saved = {at: long[at].tokens - size_of(each, self.count) for at, each in cut.items()}
            useful = {at: each for at, each in cut.items() if saved[at] > 0}
            return useful, whole - sum(saved[at] for at in useful)

        widths = range(0, _CHARS_PER_TOKEN * segment.tokens + 1, max(1, segment.tokens // 32))
        too_wide = bisect_right(widths, segment.tokens, lo=1, key=lambda width: at_width(width)[1])
        return at_width(widths[too_wide - 1])[0]

    def _preview(self, message: Message, seqs: Sequence[int], width: int) -> Message:
        """The message with no text much longer than `width`: the same one, if it has none."""
        data = message.data
        placed = [
            (place, *each) for each in zip(message.parts, seqs, strict=True) for place in each[0].places
        ]
        lacks_blocks = width < _BLOCK_CHARS and any(place.form == "block" for place, _, _ in placed)
        for (path, form), part, seq in placed:
            if form == "block" and lacks_blocks:
                data = put(data, path, message.dialect.stand_in(data, path, handle_of(_noun(part), seq)))
            elif form in ("value", "json"):
                value, cutter = get(data, path), _Cutter(width, seq)
                if (cut := cutter.json(value) if form == "json" else cutter.value(value)) != value:
                    data = put(data, path, cut)
        gone = [place.path for place, _, _ in placed if place.form == "extra" and lacks_blocks]
        thought = message.sealed + sum(
            len(part.payload) for part in message.parts if part.kind == "reasoning"
        )
        if (
            self.drops_thinking
            and thought > width
            and any(part.kind != "reasoning" for part in message.parts)
        ):
            gone += message.thinking
        data = without(data, gone)
        return message if data is message.data else read_live(data, message.dialect)


def _noun(part: Part) -> str:
    kind = part.fields.get("part") or part.kind.removeprefix("tool_")
    return str(kind).removeprefix("input_").removesuffix("_url")[:40]


@dataclass(frozen=True, slots=True)
class _Cutter:
    width: int
    seq: int

    def json(self, text: str) -> str:
        """Arguments stay JSON, as the APIs check."""
        with suppress(ValueError, RecursionError):
            if len(text) > self.width and isinstance(data := json.loads(text), dict):
                cut = self.value(data)
                return text if cut == data else json.dumps(cut, ensure_ascii=False)
        return self._text(text)

    def value(self, value: Any) -> Any:
        """Each long member is cut. Data that is long by its number of members is cut as one text."""
        if isinstance(value, str):
            return self._text(value)
        text = json.dumps(value, ensure_ascii=False, default=str)
        if len(text) <= self.width + _HANDLE_CHARS:
            return value
        if not isinstance(value, dict):
            return self._text(text)
        members = {name: self.value(each) for name, each in value.items()}
        if len(json.dumps(members, ensure_ascii=False, default=str)) <= 4 * (self.width + _HANDLE_CHARS):
            return members
        return {"preview": self._text(text)}

    def _text(self, text: str) -> str:
        if len(text) <= self.width + _HANDLE_CHARS:
            return text
        # The end of an output is where its error or its verdict is.
        start, end = 2 * self.width // 3, len(text) - self.width // 3
        return f"{text[:start]}\n{handle_of(f'{end - start:,} characters', self.seq)}\n{text[end:]}".strip(
            "\n"
        )
