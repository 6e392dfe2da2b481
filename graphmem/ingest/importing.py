"""Importing a file, a folder or a stream. All of it is checked before any of it is written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from graphmem.formats import records
from graphmem.formats.known import FORMATS
from graphmem.formats.source import Source
from graphmem.ingest import replay
from graphmem.ingest.batches import Batches, Progress
from graphmem.ingest.history import HistoryImport
from graphmem.ingest.report import ImportReport, Tally
from graphmem.log.writer import Log
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.text import check_name

__all__ = ["FORMAT_NAMES", "ImportReport", "import_file"]

_BY_NAME = {format.name: format for format in FORMATS}
FORMAT_NAMES = (records.NAME, *_BY_NAME)


class _File(NamedTuple):
    """Kept between the passes in place of a `Source`, which holds on to what it has parsed."""

    path: Path
    name: str
    size: int


def import_file(
    log: Log,
    path: str | os.PathLike[str] | IO[bytes],
    *,
    session: str | None = None,
    format: str | None = None,
    isolated: bool | None = None,
    progress: Progress | None = None,
) -> ImportReport:
    if format is not None and format not in FORMAT_NAMES:
        raise InputError(f"{format!r} is not a format; the formats are {', '.join(FORMAT_NAMES)}")
    if session is not None:
        check_name("a session's id", session)
    tally, total = Tally(), 0
    checked: list[tuple[_File, HistoryImport | replay.Replay]] = []
    with ExitStack() as stack:
        files, in_folder = _files(path, stack)
        for file in files:
            source = Source(*file)
            with source.locating():
                name = _format_of(source, format, tally, in_folder=in_folder)
                if name is None:
                    continue
                reader: HistoryImport | replay.Replay
                if name != records.NAME:
                    reader = HistoryImport(
                        _BY_NAME[name], log.view(), session=session, isolated=isolated, alone=len(files) == 1
                    )
                elif session is None and isolated is None and len(files) == 1:
                    reader = replay.Replay(log.view())
                else:
                    raise InputError("an export keeps its own sessions; import it by itself, with no options")
                total += reader.check(source, tally)
            checked.append((file, reader))
            if name not in tally.report.formats:
                tally.report.formats.append(name)
        if in_folder and not checked:
            tally.notice(str(path), "the folder holds no history")

        batches = Batches(log, tally, total, progress)
        for file, reader in checked:
            source = Source(*file)
            with source.locating():
                reader.write(source, batches)
        batches.flush()
    tally.report.files = len(checked)
    return tally.finish()


def _format_of(source: Source, given: str | None, tally: Tally, *, in_folder: bool) -> str | None:
    """None for a file that is passed over, with a notice."""
    if source.is_blank() or source.sample == [[]]:
        tally.notice(source.name, "it is empty")
        return None
    if source.is_barely_begun():
        tally.notice(source.name, "line 1 is unfinished, and left for the next import")
        return None
    if given and not in_folder:
        return given
    if replay.recognise(source):
        return records.NAME
    for format in [_BY_NAME[given]] if given in _BY_NAME else FORMATS:
        if format.recognise(source):
            return format.name
    if not in_folder or source.path.suffix in (".json", ".jsonl"):
        # If it does not parse, that is the cause to name.
        next(source.records(), None)
    if not in_folder:
        raise InputError(f"not a history in a known format; the formats are {', '.join(FORMAT_NAMES)}")
    tally.notice(source.name, f"passed over, since it is not in {given or 'a known'} format")
    return None


def _files(path: str | os.PathLike[str] | IO[bytes], stack: ExitStack) -> tuple[list[_File], bool]:
    """The files to read, and whether they are those of a folder."""
    try:
        if not isinstance(path, str | os.PathLike):
            name = getattr(path, "name", None)
            return [_spool(path, name if isinstance(name, str) else "the input", stack)], False
        given = Path(path)
        if not os.fspath(path) or not given.exists():
            raise NotFoundError(f"there is no file or folder {os.fspath(path)!r} to import")
        if given.is_dir():
            return [_File(each, str(each), each.stat().st_size) for each in _walk(given)], True
        if given.is_file():
            return [_File(given, str(given), given.stat().st_size)], False
        with given.open("rb") as pipe:
            return [_spool(pipe, str(given), stack)], False
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from None


def _walk(folder: Path) -> Iterator[Path]:
    """A folder's own files come before those of its folders, so a parent comes before its subagents."""
    entries = sorted(folder.iterdir())
    yield from (entry for entry in entries if entry.is_file())
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)


def _spool(stream: IO[bytes], name: str, stack: ExitStack) -> _File:
    """A stream can be read only once, and an import reads twice."""
    if not hasattr(stream, "read") or not isinstance(stream.read(0), bytes):
        raise InputError("an import takes a path, or a stream that was opened in binary mode")
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphmem-"))) / "input"
    path.touch(0o600)
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return _File(path, name, path.stat().st_size)
