"""Reading one file of a folder, and nothing outside it."""

import hashlib
import os
import stat
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from graphmem.model.errors import InputError

MOST_BYTES = 2**20


class DiskFile(NamedTuple):
    kind: Literal["text", "binary", "missing"]
    text: str
    """Its content if that is text, and otherwise a line that changes whenever the file does."""
    modified: datetime | None


def read_under(folder: Path, name: str) -> DiskFile | None:
    """None for a folder, and for a path outside `folder`, which is resolved. A refusal is an `InputError`."""
    if "\0" in name:
        return None
    named = Path.home() / name[2:] if name.startswith("~/") else folder / name
    path = Path(os.path.realpath(named))
    if not path.is_relative_to(folder):
        if Path(os.path.normpath(named)).is_relative_to(folder):
            raise InputError("it is a link that leads out of the folder")
        return None
    try:
        about = path.lstat()
        if stat.S_ISDIR(about.st_mode):
            return None
        if not stat.S_ISREG(about.st_mode):
            raise InputError("it is not a regular file")
        with open(path, "rb", opener=_without_following) as file:
            data = file.read(MOST_BYTES + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        return DiskFile("missing", "(the file is not there)", None)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"it is larger than {MOST_BYTES // 2**20} MiB")
    modified = datetime.fromtimestamp(about.st_mtime, UTC)
    if b"\0" in data:
        return DiskFile("binary", f"(binary data, SHA-256 {hashlib.sha256(data).hexdigest()})", modified)
    return DiskFile("text", data.decode("utf-8-sig", "replace"), modified)


def _without_following(path: str, flags: int) -> int:
    """In case a link or a pipe has taken the file's place since it was looked at."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))
