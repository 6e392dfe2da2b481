"""What a patch does to files: one in Codex's format, or a unified diff."""

import re
from collections.abc import Iterator, Sequence

from graphmem.model.files import Operation
from graphmem.rules.listings import lines_of
from graphmem.rules.shell import path_in

_SECTION = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)\r?\n?")
_MOVE = re.compile(r"\*\*\* Move to: ([^\r\n]+)")
_HUNK = re.compile(r"(?m)^@@ ?([^\r\n]*)\r?\n")
_DIFFED = re.compile(r"(?m)^--- (?:a/)?([^\t\r\n]++).*\n\+\+\+ (?:b/)?([^\t\r\n]+)")


def in_codex_patch(patch: str, folder: str) -> Iterator[Operation]:
    _, *parts = _SECTION.split(patch.partition("\n*** End Patch")[0] + "\n")
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = path_in(folder, name.strip())
        if verb == "Add":
            yield Operation("write", path, new=_side(lines_of(body), "+"), existed=False)
        elif verb == "Delete":
            yield Operation("delete", path)
        else:
            if move := _MOVE.match(body):
                source, path = path, path_in(folder, move[1].strip())
                yield Operation("move", path, source=source)
            hunks = ["", *_HUNK.split(body)]
            for after, hunk in zip(hunks[::2], hunks[1::2], strict=True):
                lines = lines_of(hunk)
                if any(line.startswith(("+", "-")) for line in lines):
                    yield Operation("hunk", path, old=_side(lines, "- "), new=_side(lines, "+ "), after=after)


def in_unified_diff(diff: str, folder: str) -> Iterator[Operation]:
    """`patch` may place a hunk loosely, so the content is not followed through one."""
    for old, new in _DIFFED.findall(diff):
        if new == "/dev/null":
            yield Operation("delete", path_in(folder, old))
        elif old == "/dev/null":
            yield Operation("write", path_in(folder, new), existed=False)
        else:
            yield Operation("edit", path_in(folder, new))


def _side(lines: Sequence[str], marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in lines if (line or " ")[0] in marks)
