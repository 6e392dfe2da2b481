"""One thing that a call did to a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

OperationKind = Literal[
    "read",
    "write",
    "append",
    "insert",
    "replace",
    "hunk",
    "edit",
    "undo",
    "delete",
    "copy",
    "move",
    "restore",
    "stash",
    "unstash",
    "commit",
    "maybe",
]
"""`edit` changes a file in a way that the log does not spell out, and `maybe` may have. `restore`, `stash`,
`unstash` and `commit` are git's, and `undo` is an editor's."""


@dataclass(frozen=True, slots=True)
class Operation:
    kind: OperationKind
    path: str
    """A file, a folder or a glob. `*` is any file."""
    old: str | None = None
    new: str | None = None
    """The text that was written, if the log has it."""
    everywhere: bool = False
    """Every occurrence of `old` was replaced."""
    after: str = ""
    """A hunk comes after the line that says this."""
    line: int = 0
    """An insertion comes after this line."""
    source: str = ""
    """What was copied or moved to `path`."""
    existed: bool | None = None
    """Whether the file was there before it was written, if the log says."""
    lines: Mapping[int, str] = field(default_factory=dict)
    """What a read showed, by line number."""
    length: int | None = None
    """The file's number of lines, if a read reached its end."""


def covers(name: str, path: str) -> bool:
    """Whether a name is that of the file, of a folder that holds it, or a glob that fits it."""
    if name == "." and not path.startswith(("/", "~")):
        return True
    if "*" not in name:
        return path == name or path.startswith(f"{name}/")
    parts = name.split("/")
    return name == "*" or fnmatchcase("/".join(path.split("/")[: len(parts)]), name)
