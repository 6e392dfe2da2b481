"""A message with its long parts cut to their two ends, each with a handle that gets the rest back."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from graphmem.context.compaction.folds import Segment
from graphmem.context.compaction.turns import Sized, size_of
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import handle_of
from graphmem.messages.model import Part
from graphmem.rendering.budget import Counter

LARGE_SEQ = 99_999_999


_SIGNED = ("thinking", "redacted_thinking", "reasoning", "compaction")
_TEXT_FOR_MEDIA = {
    **dict.fromkeys(("image", "image_url", "document", "file", "input_audio"), "text"),
    **dict.fromkeys(("input_image", "input_file"), "input_text"),
}
# Only what a reader reads is cut. Ids, names and signatures are the API's.
_READ = ("content", "text", "output", "refusal", "stdout", "stderr", "result", "reasoning_content")
_ARGUMENTS = ("arguments", "input")
_HOLDERS = ("tool_calls", "function", "function_call", "custom")
_HANDLE_CHARS = 60
_CHARS_PER_TOKEN = 8
_MEDIA_CHARS = 6_400


def preview(data: dict[str, Any], items: Sequence[Part], seqs: Sequence[int], width: int) -> dict[str, Any]:
    """The message, with no text much longer than `width`. `seqs` are the events of its `items`."""
    cut: dict[str, Any] = _Cutter(items, seqs, width).part(data, seqs[0]) if seqs else data
    return cut


def least_size(data: dict[str, Any], items: Sequence[Part], count: Counter) -> int:
    """The tokens of the smallest preview, whichever events it will point to."""
    return size_of(*read_live(preview(data, items, [LARGE_SEQ] * len(items), 0)), count)


def fitted(
    messages: Sequence[Any], turns: Sequence[Sized], part: Segment, count: Counter
) -> dict[int, dict[str, Any]]:
    """By position, the previews that bring a part within its tokens. The longest texts are cut first."""
    whole = sum(turns[at].tokens for at in part.positions)
    if whole <= part.tokens:
        return {}
    read = {at: read_live(messages[at]) for at in part.positions if turns[at].least < turns[at].tokens}

    def at_width(width: int) -> tuple[dict[int, dict[str, Any]], int]:
        cut = {at: preview(data, items, turns[at].seqs, width) for at, (data, items) in read.items()}
        saved = {at: turns[at].tokens - size_of(*read_live(each), count) for at, each in cut.items()}
        useful = {at: each for at, each in cut.items() if saved[at] > 0 and each != read[at][0]}
        return useful, whole - sum(saved[at] for at in useful)

    widths = range(0, _CHARS_PER_TOKEN * part.tokens + 1, max(1, part.tokens // 32))
    too_wide = bisect_right(widths, part.tokens, lo=1, key=lambda width: at_width(width)[1])
    return at_width(widths[too_wide - 1])[0]


class _Cutter:
    def __init__(self, items: Sequence[Part], seqs: Sequence[int], width: int) -> None:
        pairs = list(zip(items, seqs, strict=True))
        self._width = width
        self._texts = [(item.payload, seq) for item, seq in pairs if isinstance(item.payload, str)]
        self._media = iter([seq for item, seq in pairs if "part" in item.fields])
        self._by_call = {(item.kind, item.call_id): seq for item, seq in reversed(pairs)}

    def part(self, value: Any, seq: int) -> Any:
        if isinstance(value, list):
            return [self.part(each, seq) for each in value]
        if isinstance(value, str):
            if len(value) > self._width:
                seq = self._holder(value, seq)
            return self._text(value, seq)
        if not isinstance(value, dict) or (kind := str(value.get("type"))) in _SIGNED:
            return value
        if kind in _TEXT_FOR_MEDIA:
            handle = handle_of(kind.removeprefix("input_").removesuffix("_url"), next(self._media, seq))
            return value if self._width >= _MEDIA_CHARS else {"type": _TEXT_FOR_MEDIA[kind], "text": handle}
        seq = self._by_call.get(("tool_result", _label(value, "tool_use_id")), seq)
        seq = self._by_call.get(("tool_call", _label(value, "call_id") or _label(value, "id")), seq)
        return {name: self._member(name, each, seq) for name, each in value.items()}

    def _member(self, name: str, value: Any, seq: int) -> Any:
        if name in _ARGUMENTS:
            return self._arguments(value, seq)
        if name in _READ and _is_data(value):
            return self._data(value, seq)
        return self.part(value, seq) if name in _READ or name in _HOLDERS else value

    def _holder(self, text: str, seq: int) -> int:
        holders = [each for payload, each in self._texts if text in payload]
        return seq if seq in holders or not holders else holders[0]

    def _arguments(self, value: Any, seq: int) -> Any:
        """They stay JSON, as the APIs check."""
        if not isinstance(value, str):
            return self._data(value, seq)
        with suppress(ValueError, RecursionError):
            if len(value) > self._width and isinstance(data := json.loads(value), dict):
                cut = self._data(data, seq)
                return value if cut == data else json.dumps(cut, ensure_ascii=False)
        return self._text(value, seq)

    def _data(self, value: Any, seq: int) -> Any:
        """Each long member is cut. Data that is long by its number of members is cut as one text."""
        if isinstance(value, str):
            return self._text(value, seq)
        text = json.dumps(value, ensure_ascii=False, default=str)
        if len(text) <= self._width + _HANDLE_CHARS:
            return value
        if not isinstance(value, dict):
            return self._text(text, seq)
        members = {name: self._data(each, seq) for name, each in value.items()}
        if len(json.dumps(members, ensure_ascii=False, default=str)) <= 4 * (self._width + _HANDLE_CHARS):
            return members
        return {"preview": self._text(text, seq)}

    def _text(self, text: str, seq: int) -> str:
        if len(text) <= self._width + _HANDLE_CHARS:
            return text
        # The end of an output is where its error or its verdict is.
        start, end = 2 * self._width // 3, len(text) - self._width // 3
        return f"{text[:start]}\n{handle_of(f'{end - start:,} characters', seq)}\n{text[end:]}".strip("\n")


def _label(part: dict[str, Any], name: str) -> str:
    return str(part.get(name) or "")


def _is_data(value: Any) -> bool:
    """Whether a tool's output was given as JSON data, and not as text or content parts."""
    parts = value if isinstance(value, list) else [value]
    return not all(part is None or isinstance(part, str) or _is_part(part) for part in parts)


def _is_part(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"type", "stdout"})
