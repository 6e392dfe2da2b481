"""What an import's check has parsed, kept for its second pass."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

from graphmem.model.errors import StoreError

_IN_MEMORY_BYTES = 2**19
_PAGE_BYTES, _VALUE_BYTES = 2**17, 500


class ParsedParts:
    """A queue that is filled, and then emptied. Its file has no name, so it cannot be left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="graphmem-")  # noqa: SIM115 - see `close`
        self._page: list[object] = []
        self._size = 0
        self._values = self._read()

    def add(self, value: object, size: int) -> None:
        """The value must not change from now on."""
        self._page.append(value)
        self._size += size + _VALUE_BYTES
        if self._size >= _PAGE_BYTES:
            self._turn_page()

    def take(self, count: int) -> Iterator[Any]:
        return islice(self._values, count)

    def _turn_page(self) -> None:
        with _errors():
            self._file.write(pickle.dumps(self._page, pickle.HIGHEST_PROTOCOL))
        self._page, self._size = [], 0

    def _read(self) -> Iterator[Any]:
        with _errors():
            end = self._file.tell()
            self._file.seek(0)
        while self._file.tell() < end:
            yield from pickle.load(self._file)
        yield from self._page

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"cannot keep what was read in {gettempdir()}: {error.strerror}; free space there, or set TMPDIR"
        ) from error
