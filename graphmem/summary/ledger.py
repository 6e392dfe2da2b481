"""Which changes to each file still hold, and which were undone."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from graphmem.model.events import Event
from graphmem.model.files import Operation, covers
from graphmem.rules.file_operations import operations
from graphmem.rules.shell import is_rooted
from graphmem.summary.steps import Step, Work


class Edit(NamedTuple):
    step: Step
    operation: Operation


@dataclass(slots=True)
class ChangedFile:
    path: str
    steps: list[Step] = field(default_factory=list)
    """Those that changed it, oldest first."""
    undone: list[tuple[Event, Event]] = field(default_factory=list)
    """Each change that no longer holds, with the event that undid it."""
    held: list[Edit] = field(default_factory=list)
    """The changes that still hold."""
    committed: int = 0
    """How many of those a commit has followed."""
    is_new: bool = False
    """The run made it, as far as the log shows."""
    is_backup: bool = False
    is_scratch: bool = False

    def changed_after(self, work: Work, event: Event) -> bool:
        """Whether it differs now from what it was then. A change that came and went since does not count."""
        return any(work.is_after(edit.step.call, event) for edit in self.held) or any(
            work.is_after(undo, event) and not work.is_after(change, event) for change, undo in self.undone
        )


def ledger_of(work: Work) -> list[ChangedFile]:
    done = [(step, each) for step in work.steps for each in _operations(step)]
    ledger = _Ledger({path for _, each in done for path in (each.path, each.source)})
    for step, operation in done:
        ledger.add(step, operation)
    return [file for file in ledger.files.values() if file.steps]


def _operations(step: Step) -> list[Operation]:
    if step.result is None:
        return []
    failed = step.result.error or bool(step.exit_code)
    return operations(step.call, step.result, step.rule, step.output, failed=failed)


class _Ledger:
    def __init__(self, paths: set[str]) -> None:
        self.files: dict[str, ChangedFile] = {}
        self._rooted: dict[str, list[str]] = {}
        for path in filter(is_rooted, paths):
            self._rooted.setdefault(posixpath.basename(path), []).append(path)
        self._seen: set[str] = set()
        self._copies: dict[str, tuple[str, list[Edit]]] = {}
        """By the path of a copy that is untouched: its source, and the changes that the source had then."""
        self._stashes: list[list[tuple[ChangedFile, list[Edit]]]] = []

    def add(self, step: Step, operation: Operation) -> None:
        path, edit = self._whole(operation.path), Edit(step, operation)
        match operation.kind:
            case "read":
                self._seen.add(path)
            case "maybe":
                pass
            case "commit":
                for file in self.files.values():
                    file.committed = len(file.held)
            case "restore" | "stash":
                self._restore(path, edit)
            case "unstash":
                self._unstash()
            case "undo":
                file = self._file(path)
                self._go_back(file, file.held[:-1], step) if file.held else self._change(file, edit)
            case "delete":
                self._delete(path, edit)
            case "copy" | "move":
                self._transfer(self._whole(operation.source), path, edit)
            case _:
                matched = [*self._covered(path)] if "*" in path else []
                for file in matched or [self._file(path)]:
                    self._edit(file, edit)

    def _whole(self, path: str) -> str:
        """A relative path is the one absolute path that ends with it, if there is just one."""
        fitting = [
            each for each in self._rooted.get(posixpath.basename(path), ()) if each.endswith(f"/{path}")
        ]
        return fitting[0] if len(fitting) == 1 else path

    def _file(self, path: str) -> ChangedFile:
        return self.files.setdefault(path, ChangedFile(path))

    def _covered(self, name: str) -> Iterator[ChangedFile]:
        return (file for file in [*self.files.values()] if covers(name, file.path))

    def _change(self, file: ChangedFile, edit: Edit) -> None:
        operation = edit.operation
        if not file.steps and operation.kind in ("write", "copy", "move"):
            file.is_new = operation.existed is False or not (operation.existed or file.path in self._seen)
        file.held.append(edit)
        self._touch(file, edit.step)

    def _touch(self, file: ChangedFile, step: Step) -> None:
        self._copies.pop(file.path, None)
        if not file.steps or file.steps[-1] is not step:
            file.steps.append(step)

    def _go_back(self, file: ChangedFile, held: list[Edit], step: Step) -> None:
        """Make `held` the changes that hold. Some of them may have been undone before."""
        if [*map(id, held)] == [*map(id, file.held)]:
            return
        kept = {edit.step.call.id for edit in held}
        gone = {edit.step.call.id: edit.step.call for edit in file.held if edit.step.call.id not in kept}
        file.undone = [pair for pair in file.undone if pair[0].id not in kept]
        file.undone += ((call, step.event) for call in gone.values())
        file.held, file.committed = [*held], min(file.committed, len(held))
        self._touch(file, step)

    def _edit(self, file: ChangedFile, edit: Edit) -> None:
        now = edit.operation
        for at in reversed(range(file.committed, len(file.held))):
            then = file.held[at].operation
            if now.old and now.old != now.new and (then.old, then.new) == (now.new, now.old):
                return self._go_back(file, file.held[:at] + file.held[at + 1 :], edit.step)
            if now.new and now.kind == then.kind == "write" and now.new == then.new:
                return self._go_back(file, file.held[: at + 1], edit.step)
        return self._change(file, edit)

    def _restore(self, name: str, edit: Edit) -> None:
        # Git leaves alone a file that it does not track.
        files = [
            file for file in self._covered(name) if file.committed or not file.is_new or file.path == name
        ]
        if edit.operation.kind == "stash":
            self._stashes.append([(file, file.held[file.committed :]) for file in files])
        elif not files and "*" not in name and posixpath.splitext(name)[1]:
            self._change(self._file(name), edit)
        for file in files:
            file.is_new &= bool(file.committed)
            self._go_back(file, file.held[: file.committed], edit.step)

    def _unstash(self) -> None:
        for file, edits in self._stashes.pop() if self._stashes else ():
            back = {edit.step.call.id for edit in edits}
            file.held += edits
            file.undone = [pair for pair in file.undone if pair[0].id not in back]

    def _delete(self, name: str, edit: Edit) -> None:
        for file in [*self._covered(name)] or [self._file(name)]:
            if file.is_new and not file.committed:
                self._go_back(file, [], edit.step)
            else:
                self._change(file, edit)

    def _transfer(self, source: str, path: str, edit: Edit) -> None:
        file, before = self._file(path), self.files.get(source)
        origin, held = self._copies.get(source, ("", []))
        had = [*before.held] if before else []
        if origin == path:
            self._go_back(file, held, edit.step)
            if before:
                before.is_backup = True
        else:
            self._change(file, edit)
            self._copies[path] = source, had
            file.is_backup |= bool(source) and path.startswith((f"{source}.", f"{source}~", f"{source}_"))
        self._seen.add(source)
        if edit.operation.kind == "move" and source:
            self._delete(source, edit)
