"""Outputs that were too long for the transcript, and are in `<session>/tool-results/` beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from graphmem.formats.shape import Parsed, WholeOutput
from graphmem.formats.source import Source
from graphmem.messages.model import Notice, Part
from graphmem.model import limits

FOLDER = "tool-results"

_POINTER = re.compile(
    r"(?:<persisted-output>\s*Output too large|Error: result \([^)\n]*\) exceeds maximum allowed tokens)"
    rf"[^\n]*? saved to[^\n]*[/\\]{FOLDER}[/\\](?P<name>[\w-][\w.-]{{0,200}}\w)\.?\s"
)
_POINTER_CHARS = 2_000


def with_saved_output(result: Part, source: Source, session: str) -> Iterator[Parsed]:
    """A result, with the whole of its output if the transcript has only a preview."""
    text = result.payload if isinstance(result.payload, str) else ""
    if not (pointer := _POINTER.match(text[:_POINTER_CHARS] + "\n")):
        yield result
        return
    path = _find(source.path, session, pointer["name"])
    if path and path.stat().st_size <= limits.PAYLOAD_BYTES:
        source.attached.add(path)
        data = path.read_bytes()
        try:
            yield WholeOutput(result, data.decode())
        except UnicodeDecodeError:
            yield WholeOutput(result, data)
        return
    cause = "is over the limit on a payload" if path else f"is not in the session's {FOLDER} folder"
    yield Notice(f"a long output that was saved apart {cause}, so its result holds only the preview")
    yield result


def _find(transcript: Path, session: str, name: str) -> Path | None:
    """A tool can print any path, so only the name is taken from it, and no link is followed."""
    transcript = transcript.absolute()
    folders = [transcript.parent / transcript.name.split(".")[0]]
    if re.fullmatch(r"[\w-]{1,200}", session):
        # A subagent's transcript lies beside the session's folder, or within it.
        folders += [
            transcript.parent / session,
            *(each for each in transcript.parents if each.name == session),
        ]
    for folder in folders:
        path = folder / FOLDER / name
        if path.is_file() and not any(each.is_symlink() for each in (folder, path.parent, path)):
            return path
    return None
