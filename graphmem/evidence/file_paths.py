"""Finding the one file that a path means, however it and the calls spelled it."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphmem.log.view import View
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event, by_happening
from graphmem.model.limits import NAME_CHARS
from graphmem.model.text import one_line
from graphmem.rules.shell import is_rooted, path_in
from graphmem.rules.tool_rules import file_key, file_name_keys, files_of

_MOST_NAMED = 8
_LONGEST_PATH = 4 * NAME_CHARS


class Touched(NamedTuple):
    path: str
    scope: str
    """The isolated session that the file belongs to, if it does to one."""
    spellings: tuple[str, ...]
    """The path, and the relative ones that can only mean it."""
    results: list[Event]
    """Those that read or changed it, in order of time."""
    namesakes: tuple[str, ...]
    """The paths of other files with its name."""


def find_file(view: View, given: str, session: str | None = None) -> Touched:
    """`session` narrows the results, and chooses among isolated sessions, each of which has its own files."""
    if not isinstance(given, str) or not given.strip() or len(given) > _LONGEST_PATH:
        raise InputError(f"give a file's path, not {one_line(repr(given), 60)}")
    path = path_in("", given)
    session = session or view.session
    found = _files(view, path, ["", session] if session else [""], session)
    if not found and not session:
        found = _files(view, path, [each.id for each in view.present().sessions() if each.isolated], None)
    if len(found) == 1:
        return found[0]
    if not found:
        when = "" if view.last is None else f" as of step {view.last}"
        where = f"session {session!r}" if session else f"namespace {view.namespace!r}"
        raise NotFoundError(f"no call read or changed a file {given!r} in {where}{when}")
    names = sorted(repr(each.path) + f" in session {each.scope!r}" * bool(each.scope) for each in found)
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    raise InputError(
        f"{given!r} could be {' or '.join(names[:_MOST_NAMED])}{more}; give more of the path, or a session"
    )


def _files(view: View, path: str, scopes: Sequence[str], session: str | None) -> list[Touched]:
    # The whole path's own key also finds what was logged before file names were indexed.
    keys = [key for scope in scopes for key in (file_key(scope, path), *file_name_keys(scope, path))]
    results = {e.seq: e for events in view.touching(keys).values() for e in events if not e.forgotten}
    by_path: dict[tuple[str, str], list[Event]] = {}
    for result, each in _paths(view, [results[seq] for seq in sorted(results)], posixpath.basename(path)):
        by_path.setdefault((result.session if result.isolated else "", each), []).append(result)
    spellings: dict[tuple[str, str], list[str]] = {}
    for scope, each in by_path:
        longer = [p for s, p in by_path if s == scope and is_rooted(p) and _ends_with(p, each)]
        spellings.setdefault((scope, longer[0] if len(longer) == 1 else each), []).append(each)
    files = []
    for (scope, whole), names in spellings.items():
        own = {e.seq: e for name in names for e in by_path[scope, name] if session in (None, e.session)}
        if own:
            ordered = sorted((own[seq] for seq in sorted(own)), key=by_happening)
            others = tuple(p for s, p in spellings if s == scope and p != whole)
            files.append(Touched(whole, scope, tuple(names), ordered, others))
    if is_rooted(path):
        return [file for file in files if file.path == path]
    return [file for file in files if file.path == path and path.count("/")] or [
        file for file in files if file.path == path or _ends_with(file.path, path)
    ]


def _ends_with(path: str, relative: str) -> bool:
    return not is_rooted(relative) and path.endswith(f"/{relative}")


def _paths(view: View, results: Sequence[Event], name: str) -> Iterator[tuple[Event, str]]:
    """Each result's files of that name. A key stands for its path, so a path is worked out only once."""
    settings = view.settings()
    known: dict[str, str | None] = {}
    for result in results:
        keys = (*result.reads, *result.changes)
        if any(key not in known for key in keys):
            [call] = view.whole([view.event(result.call or "")])
            known |= dict.fromkeys(key for key in keys if key not in known)
            known |= files_of(result, call, settings)
        for path in dict.fromkeys(known[key] for key in keys):
            if path and posixpath.basename(path) == name:
                yield result, path
