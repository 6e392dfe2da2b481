"""A segment of the scan cache: the payloads of a run of events as one file, which RE2 reads in one go.

The file holds each payload and a newline, then where each begins, then their `seq`s, then a count and a CRC.
"""

import mmap
import os
import re
import struct
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

_TRAILER = struct.Struct("<QI")
_NUMBER = array("Q").itemsize
_STRIDE = 32 * 1024
_MOST_REMEMBERED = 10_000

# A newline looks like the edge of a payload to every assertion but these: \A, \z, and ^ or $ after (?-m).
_NEEDS_EDGES = re.compile(rb"\\[Az]|\(\?\w*-\w*m")

_checked: set[tuple[Path, int, int, int]] = set()
"""Files that this process has found whole. The CRC would take longer than many a scan."""


class Segment:
    def __init__(self, path: Path) -> None:
        """Raises `ValueError` if the file is damaged."""
        with path.open("rb") as file:
            self._text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            status = os.fstat(file.fileno())
        whole = memoryview(self._text)
        identity = (path, status.st_ino, status.st_size, status.st_ctime_ns)
        if len(whole) < _TRAILER.size:
            raise ValueError(f"{path} is cut short")
        count, crc = _TRAILER.unpack(whole[-_TRAILER.size :])
        if identity not in _checked:
            if zlib.crc32(whole[: -_TRAILER.size], _seed(path.name, count)) != crc:
                raise ValueError(f"{path} does not match its CRC")
            if len(_checked) >= _MOST_REMEMBERED:
                _checked.clear()
            _checked.add(identity)
        numbers = whole[-_TRAILER.size - (2 * count + 1) * _NUMBER : -_TRAILER.size].cast("Q")
        self._starts, self._seqs = numbers[: count + 1], numbers[count + 1 :]

    @property
    def size(self) -> int:
        """Of the payloads and their newlines."""
        return self._starts[-1]

    def payload(self, seq: int) -> bytes:
        index = bisect_left(self._seqs, seq)
        return self._text[self._starts[index] : self._starts[index + 1] - 1]

    def payloads(self) -> Iterator[tuple[int, bytes]]:
        return ((seq, self.payload(seq)) for seq in self._seqs)

    def candidates(self, regex: Any, first: int, last: int) -> Iterator[int]:
        """The `seq` of every payload in the range that has a match, and of some that have none."""
        starts, seqs = self._starts, self._seqs
        index, stop = bisect_left(seqs, first), bisect_right(seqs, last)
        if _NEEDS_EDGES.search(regex.pattern):
            yield from seqs[index:stop]
            return
        # RE2 may read on to the end to settle a match, so it is shown more only while it finds nothing.
        stride = _STRIDE
        while index < stop:
            until = bisect_left(starts, starts[index] + stride, index, stop)
            if found := regex.search(self._text, starts[index], starts[until] - 1):
                start, end = found.span()
                # A match that runs across payloads may hide a true one in any of them.
                index = bisect_right(starts, max(start, end - 1))
                yield from seqs[bisect_right(starts, start) - 1 : index]
                stride = _STRIDE
            else:
                index, stride = until, stride * 8


def write_segment(file: IO[bytes], name: str, payloads: Iterable[tuple[int, bytes]]) -> None:
    """The segment will be valid only under `name`."""
    starts, seqs = array("Q", [0]), array("Q")
    parts: list[bytes] = []
    for seq, data in payloads:
        starts.append(starts[-1] + len(data) + 1)
        seqs.append(seq)
        parts.append(data)
    body = b"\n".join([*parts, (starts + seqs).tobytes()])
    file.write(body)
    file.write(_TRAILER.pack(len(seqs), zlib.crc32(body, _seed(name, len(seqs)))))


def overhead(events: int) -> int:
    """The most that a segment's file holds besides its payloads."""
    return events * (2 * _NUMBER + 1) + _NUMBER + _TRAILER.size


def _seed(name: str, count: int) -> int:
    return zlib.crc32(f"{name} {count}".encode())
