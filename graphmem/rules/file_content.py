"""A file's content, replayed from what was done to it. What the log leaves in doubt becomes unknown."""

from dataclasses import dataclass, field

from graphmem.model.files import Operation
from graphmem.rules.listings import lines_of

_UNKNOWN = "\0"
"""Stands for an unknown line, so that no edit's text can match across one."""
_SURE_LINES = 3


@dataclass(slots=True)
class Content:
    lines: list[str | None] = field(default_factory=list)
    """None is a line that is not known."""
    has_end: bool = False
    """Whether no line follows these."""
    ends_open: bool = False
    """Its last line is known to have no line break."""

    @property
    def is_whole(self) -> bool:
        return self.has_end and None not in self.lines

    def after(self, operation: Operation) -> "Content":
        old, new = (each and each.replace("\r\n", "\n") for each in (operation.old, operation.new))
        if operation.kind == "commit":
            return self
        if operation.kind == "read":
            return self._read(operation)
        if new is None or _UNKNOWN in new:
            return Content()
        match operation.kind:
            case "write":
                return Content([*lines_of(new)], True, bool(new) and not new.endswith("\n"))
            case "append" if self.has_end and not self.ends_open:
                return Content([*self.lines, *lines_of(new)], True)
            case "append":
                return Content(self.lines[:-1])
            case "insert" if 0 <= (at := operation.line) <= len(self.lines) and not new.endswith("\n"):
                return Content([*self.lines[:at], *new.split("\n"), *self.lines[at:]], self.has_end)
            case "replace" if old:
                return self._replaced(old, new, everywhere=operation.everywhere)
            case "hunk":
                return self._patched(lines_of(old or ""), lines_of(new), operation.after)
        return Content()

    def _read(self, read: Operation) -> "Content":
        if not read.lines:
            return self
        last, known = max(read.lines), self.lines
        agrees = (
            all(known[n - 1] in (None, line) for n, line in read.lines.items() if n <= len(known))
            and not (self.has_end and last > len(known))
            and (
                read.length is None
                or (len(known) == read.length if self.has_end else len(known) <= read.length)
            )
        )
        # If it does not, something outside the log changed the file, and may have changed any line.
        before = self if agrees else Content()
        lines = before.lines + [None] * (max(last, read.length or 0) - len(before.lines))
        for number, line in read.lines.items():
            lines[number - 1] = line
        return Content(lines, before.has_end or read.length is not None, before.ends_open)

    def _replaced(self, old: str, new: str, *, everywhere: bool) -> "Content":
        text = "".join(f"{_UNKNOWN if line is None else line}\n" for line in self.lines)
        text = text.removesuffix("\n") if self.ends_open else text
        count = text.count(old)
        # Editors differ on whether a line that is replaced by nothing keeps its line break.
        is_unclear = not new and not old.endswith("\n") and f"{old}\n" in text
        if is_unclear or not (count and self.is_whole if everywhere else count == 1):
            return Content()
        text = text.replace(old, new)
        lines = [None if _UNKNOWN in line else line for line in lines_of(text)]
        return Content(lines, self.has_end, self.has_end and not text.endswith("\n"))

    def _patched(self, old: list[str], new: list[str], after: str) -> "Content":
        lines = self.lines
        if not old:
            return Content([*lines, *new], True) if self.has_end else Content()
        anchors = (at + 1 for at, line in enumerate(lines) if after and (line or "").strip() == after.strip())
        start = next(anchors, 0)
        places = [
            at for at in range(start, len(lines)) if lines[at] == old[0] and lines[at : at + len(old)] == old
        ]
        # A hunk goes to its first match, which might be among the unknown lines if it is short.
        if len(places) != 1 or (None in lines[: places[0]] and len(old) < _SURE_LINES):
            return Content()
        return Content([*lines[: places[0]], *new, *lines[places[0] + len(old) :]], self.has_end)
