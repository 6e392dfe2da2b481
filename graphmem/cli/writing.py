"""Commands that bring a log in, take it out, and set its rules."""

import io
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click
from pydantic_core import from_json

from graphmem.cli.options import json_option, open_memory
from graphmem.cli.output import counted, escape_controls, note, progress, show_json, show_text
from graphmem.ingest.importing import FORMAT_NAMES, ImportReport
from graphmem.memory import Memory
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.settings import Settings


class _Checked(Exception):
    """An import has read all its input, and has begun to write."""


class _Terminal(io.BytesIO):
    """Shows each line of an export as it is written."""

    def write(self, line: Any) -> int:
        sys.stdout.write(escape_controls(line.decode()))
        return len(line)


@click.command("import")
@click.argument("path", type=click.Path(exists=True, allow_dash=True))
@click.option("--session", metavar="ID", help="The session to log it in.")
@click.option("--format", type=click.Choice(FORMAT_NAMES), help="By default, told from the content.")
@click.option(
    "--isolated/--shared",
    default=None,
    help="Whether each session is isolated from the others. By default, benchmark runs are.",
)
@json_option
def import_(path: str, as_json: bool, **arguments: Any) -> None:
    """Log an agent's history, or an export.

    PATH is a file, a folder, or - for stdin. What is already in the memory is not added again.
    """
    with progress("Importing") as advance:
        source = _rereadable(path)
        try:
            memory = open_memory()
        except NotFoundError:
            _rehearse(source, arguments)
            memory = open_memory(create=True)
        report = memory.import_file(source, progress=advance, **arguments)
    if as_json:
        show_json(report)
    else:
        _summarise(report)


def _summarise(report: ImportReport) -> None:
    read = {"message": report.messages, "call": report.calls, "result": report.results}
    counts = ", ".join(counted(count, noun) for noun, count in read.items())
    where = (
        f"session {report.sessions[0]}"
        if len(report.sessions) == 1
        else counted(len(report.sessions), "session")
    )
    if report.formats:
        show_text(f"Read {where} ({', '.join(report.formats)}): {counts}.")
    already = f"; {report.already_there:,} already there" if report.already_there else ""
    show_text(f"Added {counted(report.added, 'event')}{already}.")
    remarks = [
        f"{what}: {count:,}"
        for what, count in (
            ("Calls with no result", report.unanswered_calls),
            ("Results with no call", report.orphan_results),
            *((f"Not understood, {kind}", count) for kind, count in report.not_understood.items()),
        )
        if count
    ]
    if report.left_out:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in report.left_out.items())
        remarks.append(f"Bookkeeping that was left out: {kinds}")
    for remark in remarks + report.notices:
        note(remark, "yellow")


def _rereadable(path: str) -> str | IO[bytes]:
    if path != "-" and (Path(path).is_file() or Path(path).is_dir()):
        return path
    copy: IO[bytes] = click.get_current_context().with_resource(tempfile.TemporaryFile())  # noqa: SIM115
    with click.open_file(path, "rb") as stream:
        shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _rehearse(source: str | IO[bytes], arguments: dict[str, Any]) -> None:
    """Check the input against a scratch store, so that a bad file does not leave a new, empty one."""

    def stop(_done: int, _total: int) -> None:
        raise _Checked

    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as scratch, suppress(_Checked):
        scratch.import_file(source, progress=stop, **arguments)
    if not isinstance(source, str):
        source.seek(0)


@click.command()
@click.argument("path", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@json_option
def export(path: str, as_json: bool) -> None:
    """Write the log as JSON Lines, to PATH or stdout.

    Importing it, into either kind of store, rebuilds the same graph.
    """
    memory = open_memory()
    if path == "-":
        memory.export(_Terminal() if sys.stdout.isatty() else sys.stdout.buffer)
        return
    with progress("Exporting") as advance:
        count = memory.export(path, progress=advance)
    if as_json:
        show_json({"path": path, "events": count})
    else:
        note(f"Exported {counted(count, 'event')} to {path}.", style="")


@click.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--redact/--no-redact", default=None, help="Whether secrets are kept out of the memory.")
@json_option
def configure(file: IO[bytes] | None, redact: bool | None, as_json: bool) -> None:
    """Print the tool rules, patterns and redaction, or set them.

    FILE, or - for stdin, is a JSON object like the one printed. Each setting that it names is replaced, from
    the next event on.
    """
    if file is None and redact is None:
        settings = open_memory().settings
    else:
        changes = _settings_in(file) if file else {}
        if redact is not None:
            changes["redact"] = redact
        settings = open_memory(create=True).configure(**changes)
    if as_json:
        show_json(settings)
    else:
        show_json(Settings().model_dump() | settings.model_dump(exclude_defaults=True))


def _settings_in(file: IO[bytes]) -> dict[str, Any]:
    try:
        data = from_json(file.read().decode("utf-8-sig"))
        if not isinstance(data, dict):
            raise InputError(f"write a JSON object with any of {', '.join(Settings.model_fields)}")
        Settings(**{"redact": True, **data})
    except ValueError as error:
        raise InputError(f"{getattr(file, 'name', 'stdin')}: {error}") from None
    return data


COMMANDS: list[click.Command] = [import_, export, configure]
