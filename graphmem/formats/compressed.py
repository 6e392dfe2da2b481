"""Zstandard files, which Codex makes of its older rollouts."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import zstandard

from graphmem.model.errors import InputError

EXPANDED_BYTES = 4 * 2**30
EXPANSION = 200
"""How many times its own size a file may become, once it is past `ALWAYS_BYTES`."""
ALWAYS_BYTES = 64 * 2**20

# A kibibyte expands to 32 MiB at most, so no more than that is ever held.
_STEP_BYTES = 2**10


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(zstandard.FRAME_HEADER)) == zstandard.FRAME_HEADER


@contextmanager
def expanded(path: Path) -> Iterator[Path]:
    """A private, temporary file with the content."""
    limit = min(EXPANDED_BYTES, max(ALWAYS_BYTES, EXPANSION * path.stat().st_size))
    with tempfile.TemporaryDirectory(prefix="graphmem-") as folder:
        plain = Path(folder) / "expanded"
        with path.open("rb") as packed, plain.open("wb") as file:
            for piece in _pieces(packed):
                if file.tell() + len(piece) > limit:
                    raise InputError(
                        f"it expands to more than {limit // 2**20:,} MiB; if you trust it, unpack it first"
                    )
                file.write(piece)
        yield plain


def _pieces(packed: IO[bytes]) -> Iterator[bytes]:
    """Frame by frame, since the library's stream reader takes a file that was cut short for a whole one."""
    decompressor = zstandard.ZstdDecompressor()
    frame, rest = decompressor.decompressobj(), b""
    while step := rest or packed.read(_STEP_BYTES):
        if frame.eof:
            frame = decompressor.decompressobj()
        try:
            yield frame.decompress(step)
        except zstandard.ZstdError as error:
            raise InputError(f"the Zstandard data is damaged ({error})") from None
        rest = frame.unused_data
    if not frame.eof:
        raise InputError("the Zstandard data is cut short")
