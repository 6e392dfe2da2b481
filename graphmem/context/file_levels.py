"""What there is to disclose of a file: its history, and its last known content."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from graphmem.context.levels import Level, Outline
from graphmem.context.pages import Chunk
from graphmem.context.session_names import SessionNames
from graphmem.evidence.files import FileEntry, FileHistory, file_history
from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.ids import seq_of
from graphmem.rendering import lines

_AT_A_GLANCE = 10
_ENTRIES = 1_000


def file_outline(isolation: IsolationScope, path: str) -> Outline:
    view, names = isolation.view, SessionNames(isolation)
    file = _history_of(isolation, path)
    left_out = len(file.entries[:-_AT_A_GLANCE])

    def latest(_: int) -> Chunk:
        earlier = [f"{left_out:,} earlier: level=2"] * bool(left_out)
        return _chunk(*earlier, *_history(view, names, file.entries[-_AT_A_GLANCE:]), *_content(file))

    def whole(_: int) -> Chunk:
        earlier = ["Earlier ones are left out; grep finds them."] * file.truncated
        return _chunk(*earlier, *_history(view, names, file.entries))

    reads = sum(entry.action == "read" for entry in file.entries)
    counts = f"{lines.counted(reads, 'read')}, {lines.counted(len(file.entries) - reads, 'change')}"
    return Outline(
        f"{lines.name('file:' + file.path)} ({counts})",
        [Level("history and content", latest), Level("all its history", whole, bool(left_out))],
        max((seq_of(entry.id) for entry in file.entries), default=0),
    )


def _history_of(isolation: IsolationScope, path: str) -> FileHistory:
    """Of several files that end so, a session means the one that it has used."""
    try:
        return file_history(isolation.view, path, limit=_ENTRIES)
    except InputError as several:
        try:
            path = file_history(isolation.view, path, session=isolation.session, limit=1).path
        except (InputError, NotFoundError):
            raise InputError(str(several).removesuffix(", or a session")) from None
    return file_history(isolation.view, path, limit=_ENTRIES)


def _chunk(*texts: str) -> Chunk:
    return Chunk("".join(f"{text}\n" for text in texts) or "(none)")


def _history(view: View, names: SessionNames, entries: Sequence[FileEntry]) -> Iterator[str]:
    """A change goes by its call, which holds the diff, and a read by its result."""
    results = view.events_by_id(entry.id for entry in entries)
    for session, group in groupby(entries, lambda entry: entry.session):
        yield f"In {names.label(session)}:"
        for entry in group:
            id, at = entry.id if entry.action == "read" else entry.call or entry.id, results[entry.id].at
            when = f" [{lines.moment(at)}]" if at else ""
            yield f"- {id} {entry.action} by {lines.name(entry.tool)}{when}"


def _content(file: FileHistory) -> Iterator[str]:
    since = f" since {file.unknown_since}" if file.unknown_since else ""
    if file.known_at is None:
        yield "It is no longer there." if file.deleted else f"Its content is unknown{since}."
        return
    yield f"Content as of {file.known_at}:" if file.parts else f"It was empty as of {file.known_at}."
    for part in file.parts:
        if part.text is None:
            yield f"[lines {part.start}-{part.end or 'end'} are unknown]"
        else:
            yield lines.quoted(part.text)
