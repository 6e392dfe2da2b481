"""Where hooks leave their records, until the next read or write takes them into the log.

A record is a file that appears whole, under a name that gives its order, so nobody takes a lock. Every hook
imports this module, which therefore imports almost nothing: not even `pathlib` or `typing`.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress

_LOOPBACK = ("127.0.0.1", "[::1]")
_UNFINISHED = ".unfinished"
_REASON = ".reason"
_REDACTION = "redaction"
_WRITING_SECONDS = 10
_STAMP_DIGITS = 20


class Spool:
    """The records of one namespace. They wait in the store's folder, or else in the user's own."""

    def __init__(self, store: str, namespace: str, database: str | None = None) -> None:
        self._arguments = store, database
        if "://" in store:
            place = f"{_address(store)}/{database or os.environ.get('NEO4J_DATABASE', '')}"
            roots = []
        else:
            place = os.path.realpath(os.path.expanduser(store))
            self._arguments = place, database
            roots = [os.path.join(place, "spool")]
        # No XDG variable is read, since hosts start an MCP server with fewer variables than a hook.
        own = os.environ.get("GRAPHMEM_SPOOL") or "~/.local/state/graphmem/spool"
        roots.append(os.path.join(os.path.expanduser(own), _digest(place)))
        self.homes = [os.path.join(root, _digest(namespace)) for root in roots]
        self._queues = [os.path.join(home, "waiting") for home in self.homes]

    def in_namespace(self, namespace: str) -> "Spool":
        store, database = self._arguments
        return Spool(store, namespace, database)

    def append(self, record: bytes) -> None:
        """Return only once the record is durable."""
        # A clock can step back, but a record must follow those that are waiting.
        newest = max((name for queue in self._queues for name in _names(queue)), key=_stamp, default="")
        name = f"{max(time.time_ns(), _stamp(newest) + 1):0{_STAMP_DIGITS}}-{os.urandom(6).hex()}.json"
        for home in self.homes:
            try:
                _put(home, name, record)
                return
            except OSError as error:
                if home == self.homes[-1]:
                    raise
                self.note_trouble(f"a hook could not write to the store's folder: {error}")

    def is_empty(self) -> bool:
        """A queue's folder exists only while it holds records."""
        return not any(map(os.path.isdir, self._queues))

    def waiting(self) -> list[str]:
        """The paths of the records, oldest first."""
        paths = [os.path.join(queue, name) for queue in self._queues for name in _names(queue)]
        return sorted(paths, key=os.path.basename)

    def remove(self, paths: list[str]) -> None:
        """Another process may have been there first, and a hook may have added more."""
        for path in paths:
            _unless_gone(os.unlink, path)
        for queue in self._queues:
            with suppress(OSError):
                os.rmdir(queue)

    def set_aside(self, path: str, reason: str) -> None:
        folder = os.path.join(os.path.dirname(os.path.dirname(path)), "set-aside")
        kept = os.path.join(folder, os.path.basename(path))
        _make(folder)
        _write(kept + _REASON, reason.encode(errors="replace"))
        _unless_gone(os.replace, path, kept)

    def rejects(self) -> dict[str, str]:
        """Why each record that was set aside is there, by its path."""
        found = {}
        for folder in (os.path.join(home, "set-aside") for home in self.homes):
            for name in sorted(_names(folder)):
                path = os.path.join(folder, name)
                if not name.endswith((_UNFINISHED, _REASON)):
                    found[path] = _text(path + _REASON)
                elif name.endswith(_UNFINISHED) and time.time() - time_of(path) > _WRITING_SECONDS:
                    found[path] = "the hook was stopped while it wrote"
        return found

    def redaction(self) -> str:
        """The user's secret patterns as JSON, or nothing if the namespace does not redact."""
        return _text(os.path.join(self.homes[0], _REDACTION))

    def set_redaction(self, patterns: str) -> None:
        if patterns == self.redaction():
            return
        _make(self.homes[0])
        path = os.path.join(self.homes[0], _REDACTION)
        _write(draft := f"{path}-{os.urandom(6).hex()}", patterns.encode())
        os.replace(draft, path)

    def note_trouble(self, message: str) -> None:
        """Keep a hook's last failure for `status`, since nobody watches a hook's output."""
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')}: {message}".encode(errors="replace")
        self.clear_trouble()
        for home in self.homes:
            try:
                _make(home)
                _write(os.path.join(home, "trouble"), line)
                return
            except OSError:
                continue

    def trouble(self) -> str:
        return max(_text(os.path.join(home, "trouble")) for home in self.homes)

    def clear_trouble(self) -> None:
        for home in self.homes:
            with suppress(OSError):
                os.unlink(os.path.join(home, "trouble"))


def time_of(path: str) -> float:
    """When a record was made, in Unix seconds."""
    return _stamp(os.path.basename(path)) / 1e9


def _stamp(name: str) -> int:
    return int(digits) if (digits := name[:_STAMP_DIGITS]).isdecimal() else 0


def _address(uri: str) -> str:
    """One spelling of a server, whatever the scheme."""
    address = uri.partition("://")[2].partition("/")[0].partition("?")[0].lower().removesuffix(":7687")
    host, colon, port = (address, "", "") if address in _LOOPBACK else address.rpartition(":")
    return f"localhost{colon}{port}" if host in _LOOPBACK else address


def _digest(name: str) -> str:
    return hashlib.blake2b(name.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def _put(home: str, name: str, record: bytes) -> None:
    """A record starts out as set aside, which is where it belongs if the hook dies."""
    draft, queue = os.path.join(home, "set-aside", name + _UNFINISHED), os.path.join(home, "waiting")
    _make(os.path.dirname(draft))
    _write(draft, record)
    while os.path.exists(draft):
        _make(queue)
        # A reader removes the folder whenever it finds it empty.
        _unless_gone(os.replace, draft, os.path.join(queue, name))
    _unless_gone(_sync, queue)


def _make(folder: str) -> None:
    """Unlike `os.makedirs`, this keeps every new folder private, and makes it durable."""
    if os.path.isdir(folder):
        return
    if (parent := os.path.dirname(os.path.abspath(folder))) != folder:
        _make(parent)
    try:
        os.mkdir(folder, 0o700)
    except FileExistsError:
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise NotADirectoryError(f"{folder} is not a folder") from None
    _sync(parent)


def _write(path: str, data: bytes) -> None:
    with open(path, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: str) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _unless_gone(action: Callable[..., object], *paths: str) -> None:
    with suppress(FileNotFoundError):
        action(*paths)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
