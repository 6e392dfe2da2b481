"""A hook's command line, in the shell that runs it: PowerShell on Windows, and sh elsewhere."""

import re
import shlex
import sys
from collections.abc import Sequence

# Without this operator, PowerShell prints a quoted path and runs nothing.
_CALL = "& "
# It takes the typographic single quotes for plain ones.
_QUOTE = "['\u2018-\u201b]"
_WORD = re.compile(rf"'((?:(?!{_QUOTE}).|{_QUOTE}{{2}})*)'|(\S+)")


def is_windows() -> bool:
    return sys.platform == "win32"


def is_powershell(line: str) -> bool:
    return line.startswith(_CALL)


def join(words: Sequence[str]) -> str:
    return _CALL + " ".join(map(_quoted, words)) if is_windows() else shlex.join(words)


def split(line: str) -> list[str]:
    """The words of a line that `join` gave, on any system."""
    if not is_powershell(line):
        return shlex.split(line)
    words = _WORD.findall(line.removeprefix(_CALL))
    return [bare or re.sub(f"{_QUOTE}({_QUOTE})", r"\1", quoted) for quoted, bare in words]


def _quoted(word: str) -> str:
    return word if re.fullmatch("-*[A-Za-z]+", word) else "'" + re.sub(_QUOTE, r"\g<0>\g<0>", word) + "'"
