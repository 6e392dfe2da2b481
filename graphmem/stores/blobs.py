"""Raw payloads: compressed, named by their SHA-256, and checked against it on every read."""

import errno
import hashlib
import os
import tempfile
import threading
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Protocol

import zstandard

from graphmem.model.errors import StoreError, UnwritableError
from graphmem.model.limits import PAYLOAD_BYTES
from graphmem.model.text import fingerprint

INLINE_BYTES = 64 * 1024
"""A packed blob up to this size lives in the database, which spares a disk sync."""
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


class _Codec(threading.local):
    """Making one takes as long as using it on a small payload, and threads cannot share one."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=6).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_CODEC = _Codec()


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(data: bytes) -> bytes:
    return _CODEC.compress(data)


def unpack(packed: bytes, digest: str) -> bytes:
    try:
        data = _CODEC.decompress(packed)
    except zstandard.ZstdError:
        data = None
    except MemoryError:
        # Only a wrong byte can claim a size that no payload has.
        if zstandard.frame_content_size(packed) <= PAYLOAD_BYTES:
            raise
        data = None
    if data is None or digest_of(data) != digest:
        raise StoreError(f"blob {digest} is damaged: it does not match its hash. Restore it from a backup")
    return data


class Blobs(Protocol):
    """Large packed blobs. Namespaces share none, so each can be forgotten alone."""

    def put(self, namespace: str, digest: str, packed: bytes) -> None:
        """Return only once the blob is durable."""

    def get(self, namespace: str, digest: str) -> bytes: ...

    def digests(self, namespace: str) -> Iterable[str]:
        """Every blob of the namespace, those that a failed write left behind included."""

    def delete(self, namespace: str, digests: Sequence[str]) -> None:
        """Return only once they are gone, from any local cache too. A missing blob is no error.

        The caller holds the namespace's lock, so what unfinished puts have left goes as well.
        """


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, namespace: str, digest: str) -> Path:
        return self._folder / fingerprint(namespace) / f"{digest}.zst"

    def put(self, namespace: str, digest: str, packed: bytes) -> None:
        path = self._path(namespace, digest)
        try:
            for folder in (self._folder, path.parent):
                if not folder.is_dir():
                    folder.mkdir(mode=0o700, exist_ok=True)
                    _sync_folder(folder.parent)
            write_durably(path, packed)
        except OSError as error:
            raise self._error("write", digest, error) from error

    def get(self, namespace: str, digest: str) -> bytes:
        try:
            return self._path(namespace, digest).read_bytes()
        except OSError as error:
            raise self._error("read", digest, error) from error

    def digests(self, namespace: str) -> list[str]:
        return [path.stem for path in (self._folder / fingerprint(namespace)).glob("*.zst")]

    def delete(self, namespace: str, digests: Sequence[str]) -> None:
        for digest in digests:
            try:
                self._path(namespace, digest).unlink(missing_ok=True)
            except OSError as error:
                raise self._error("delete", digest, error) from error
        if (folder := self._folder / fingerprint(namespace)).is_dir():
            for unfinished in folder.glob("*.tmp"):
                unfinished.unlink(missing_ok=True)
            _sync_folder(folder)

    def _error(self, verb: str, digest: str, error: OSError) -> StoreError:
        message = f"cannot {verb} blob {digest} in {self._folder}: {error.strerror}"
        if verb == "write" and error.errno in _UNWRITABLE:
            return UnwritableError(f"{message}; {UnwritableError.ADVICE}")
        if not self._folder.parent.is_dir():
            message += (
                ". Every client of this memory needs that folder; if it is elsewhere here, set GRAPHMEM_BLOBS"
            )
        return StoreError(message)


def make_private(folder: Path) -> None:
    """Unlike `mkdir(parents=True)`, this keeps every new folder on the way to its owner."""
    for each in reversed([folder, *takewhile(lambda parent: not parent.exists(), folder.parents)]):
        each.mkdir(mode=0o700, exist_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    """After a crash the file is whole or absent. Only its owner can read it."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
