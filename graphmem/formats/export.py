"""Writing a log as JSON Lines."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from graphmem.formats.records import NAME, VERSION, record_of
from graphmem.log.view import PAGE, View
from graphmem.model.errors import InputError, StoreError
from graphmem.model.events import EventFilter


def export(
    view: View,
    path: str | os.PathLike[str] | IO[bytes],
    *,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Write the events that are there at the start. A file appears whole or not at all, owner-only."""
    if not isinstance(path, str | os.PathLike):
        return _write(view, path, progress)
    try:
        target = Path(path)
        if target.exists() and not target.is_file():
            # A pipe or a device must be written to, not replaced.
            with target.open("wb") as stream:
                return _write(view, stream, progress)
        return _replace(view, target.resolve(), progress)
    except OSError as error:
        raise InputError(f"cannot export to {os.fspath(path)}: {error.strerror}") from None


def _replace(view: View, target: Path, progress: Callable[[int, int], None] | None) -> int:
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".graphmem-", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            total = _write(view, file, progress)
            os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
    return total


def _write(view: View, file: IO[bytes], progress: Callable[[int, int], None] | None) -> int:
    head = view.head()
    total, written = head.seq, 0
    file.write(_line({"format": NAME, "version": VERSION}))
    try:
        for event, data in view.raw_payloads(view.events(EventFilter(last=total))):
            file.write(_line(record_of(event, data)))
            written += 1
            if progress and (event.seq % PAGE == 0 or event.seq == total):
                progress(event.seq, total)
    finally:
        # Appends leave the events before them alone, but a forget does not.
        if view.head().epoch != head.epoch:
            raise view.disturbed("exported")
    if written != total:
        raise StoreError(f"the log lacks {total - written:,} of its events; `graphmem verify` names them")
    file.write(_line({"end": True, "events": total}))
    file.flush()
    return total


def _line(record: dict[str, Any]) -> bytes:
    # Python's escape for half a surrogate pair is also JSON's.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
