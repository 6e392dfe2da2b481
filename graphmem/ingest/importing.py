"""Importing a file, a folder or a stream. All of it is checked before any of it is written."""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from graphmem.formats import claude_code, records
from graphmem.formats.claude_code import saved_outputs
from graphmem.formats.files import File, files_of
from graphmem.formats.known import FORMATS
from graphmem.formats.source import Source
from graphmem.formats.unsupported import why_unsupported
from graphmem.ingest import replay
from graphmem.ingest.batches import Batches, Progress
from graphmem.ingest.history import HistoryImport
from graphmem.ingest.parsed import ParsedParts
from graphmem.ingest.report import ImportReport, Tally
from graphmem.ingest.worker import Worker
from graphmem.log.writer import Log
from graphmem.model.errors import InputError
from graphmem.model.text import check_name

__all__ = ["FORMAT_NAMES", "ImportReport", "import_file"]

_BY_NAME = {format.name: format for format in FORMATS}
FORMAT_NAMES = (records.NAME, *_BY_NAME)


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
    checked: list[tuple[File, HistoryImport | replay.Replay]] = []
    with ExitStack() as stack:
        files, in_folder = files_of(path, stack)
        parsed = stack.enter_context(closing(ParsedParts()))
        if worker := Worker.for_input_of(sum(file.size for file in files)):
            stack.callback(worker.close)
        attached: set[Path] = set()
        for file in files:
            if file.path.absolute() in attached:
                continue
            if in_folder and _is_saved_output(file, tally):
                tally.common_notice(file.name, "passed over, since no result points to this saved output")
                continue
            with file.opened() as source:
                name = _format_of(source, format, tally, in_folder=in_folder)
                if name is None:
                    continue
                reader: HistoryImport | replay.Replay
                if name != records.NAME:
                    reader = HistoryImport(
                        _BY_NAME[name],
                        log.view(),
                        parsed,
                        session=session,
                        isolated=isolated,
                        alone=len(files) == 1,
                    )
                elif session is None and isolated is None and len(files) == 1:
                    reader = replay.Replay(log.view())
                else:
                    raise InputError("an export keeps its own sessions; import it by itself, with no options")
                total += reader.check(source, tally)
            attached |= source.attached
            checked.append((file, reader))
            if name not in tally.report.formats:
                tally.report.formats.append(name)
        if in_folder and not checked:
            tally.notice(str(path), "the folder holds no history")

        batches = Batches(log, tally, total, progress, worker)
        for file, reader in checked:
            if isinstance(reader, HistoryImport):
                with Source(file.path, file.name, file.size).locating():
                    reader.write(batches)
            else:
                with file.opened() as source:
                    reader.write(source, batches)
        batches.flush()
    tally.report.files = len(checked)
    return tally.finish()


def _is_saved_output(file: File, tally: Tally) -> bool:
    return file.path.parent.name == saved_outputs.FOLDER and claude_code.FORMAT.name in tally.report.formats


def _format_of(source: Source, given: str | None, tally: Tally, *, in_folder: bool) -> str | None:
    """None for a file that is passed over, with a notice."""
    if source.is_blank() or source.sample == [[]]:
        tally.notice(source.name, "it is empty")
        return None
    if source.is_barely_begun():
        tally.notice(source.name, "line 1 is unfinished, and left for the next import")
        return None
    if (in_folder or not given) and replay.recognise(source):
        return records.NAME
    if cause := why_unsupported(source):
        if not in_folder:
            raise InputError(cause)
        tally.notice(source.name, f"passed over, since {cause}")
        return None
    if given and not in_folder:
        return given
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
