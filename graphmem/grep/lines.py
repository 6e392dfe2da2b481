"""From positions in stored bytes to spans, line numbers and lines of a payload."""

from graphmem.model.text import as_text, decode

_MARGIN = 240
"""Bytes of a long line that are kept on each side of a match."""
_CONTINUATION = bytes(range(0x80, 0xC0))


class Cursor:
    """Moves forward through a payload, so that all its matches together cost one pass."""

    def __init__(self, data: bytes, *, binary: bool) -> None:
        self._data = data
        self._binary = binary
        self._byte = 0
        self._line_start = 0
        self._line_end = self._end_of_line(0)
        self.offset = 0
        """The position as `read` counts it: in characters of text, or in bytes."""
        self.line_number = 1

    def move_to(self, byte: int) -> None:
        passed = self._data[self._byte : byte]
        self.offset += len(passed if self._binary else passed.translate(None, _CONTINUATION))
        if byte > self._line_end:
            self.line_number += passed.count(b"\n")
            self._line_start = self._byte + passed.rfind(b"\n") + 1
            self._line_end = self._end_of_line(byte)
        self._byte = byte

    def whole_characters(self, start: int, end: int) -> tuple[int, int]:
        """A span of bytes, widened so that it splits no character of a text."""
        if not self._binary:
            data = self._data
            while 0 < start < len(data) and data[start] in _CONTINUATION:
                start -= 1
            while end < len(data) and data[end] in _CONTINUATION:
                end += 1
        return start, end

    def line_around(self, end: int) -> tuple[str, int]:
        """This line, clipped around a match from here to `end`, and the match's place in it."""
        left = max(self._line_start, self._byte - _MARGIN)
        right = min(self._line_end, min(end, self._byte + _MARGIN) + _MARGIN)
        left, right = self.whole_characters(left, right)
        lead = ("…" if left > self._line_start else "") + self._text(left, self._byte)
        return lead + self._rest(self._byte, right, self._line_end), len(lead)

    def lines_before(self, count: int) -> tuple[str, ...]:
        lines: list[str] = []
        start = self._line_start
        while start and len(lines) < count:
            end = start - 1
            start = self._data.rfind(b"\n", 0, end) + 1
            lines.append(self._line(start, end))
        return tuple(reversed(lines))

    def lines_after(self, count: int) -> tuple[str, ...]:
        lines: list[str] = []
        end = self._line_end
        while end + 1 < len(self._data) and len(lines) < count:
            start = end + 1
            end = self._end_of_line(start)
            lines.append(self._line(start, end))
        return tuple(lines)

    def _end_of_line(self, byte: int) -> int:
        end = self._data.find(b"\n", byte)
        return len(self._data) if end < 0 else end

    def _line(self, start: int, end: int) -> str:
        return self._rest(*self.whole_characters(start, min(end, start + 2 * _MARGIN)), end)

    def _rest(self, start: int, end: int, line_end: int) -> str:
        text = self._text(start, end)
        return text + "…" if end < line_end else text.removesuffix("\r")

    def _text(self, start: int, end: int) -> str:
        return as_text(self._data[start:end]) if self._binary else decode(self._data[start:end])
