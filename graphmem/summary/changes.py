"""The files that really changed, and the changes that were undone."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from graphmem.model.files import Operation
from graphmem.model.text import one_line
from graphmem.rules import shell
from graphmem.summary.actions import actions
from graphmem.summary.ledger import ChangedFile, Edit, ledger_of
from graphmem.summary.model import Note
from graphmem.summary.steps import Work, freshness

_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/(?:tmp|folders))/|.*/AppData/Local/Temp/")
_LEFTOVER = re.compile(
    r"(?:\.(?:log|sock|pid|tmp|bak|backup|orig|rej|swp|pyc)|~|/nohup\.out)$"
    r"|/(?:__pycache__|node_modules|\.\w+_cache|\.claude/plans)(?:/|$)"
)
_HELPER = re.compile(r"(?:repro|debug|tmp|temp|scratch|verify|check|test)\w*\.\w+")
_SCRIPT = re.compile(r".*\.(?:py|sh|js|rb|patch|diff|txt)")
_SCRATCH_NAMED = (12, 4)
_IDS_NAMED = 3


def changed_files(work: Work) -> list[ChangedFile]:
    files = ledger_of(work)
    folder = working_folder(work, files)
    # Where the work itself is on files further down, a new script at the top only helped with it.
    goes_deeper = any(not file.is_new and "/" in _short(file.path, folder) for file in files)
    for file in files:
        short = _short(file.path, folder)
        is_helper = "/" not in short and (
            _HELPER.fullmatch(short) or (file.steps[0].script and _SCRIPT.fullmatch(short))
        )
        file.is_scratch = bool(
            file.is_backup
            or _TEMPORARY.match(short)
            or _LEFTOVER.search(f"/{file.path}")
            or (goes_deeper and file.is_new and is_helper and not file.committed)
        )
    return files


def working_folder(work: Work, files: Sequence[ChangedFile]) -> str:
    """The deepest folder that holds most of the files, of those that calls ran in and their common one."""
    paths = [file.path for file in files if shell.is_rooted(file.path)]
    paths = [path for path in paths if not _TEMPORARY.match(path) and not _LEFTOVER.search(path)]
    folders = {step.folder for step in work.steps}
    folders |= {
        each.folder or "" for step in work.steps for each in shell.located(step.script[:300], step.folder)
    }
    folders.add(posixpath.dirname(posixpath.commonprefix(paths)) if len(paths) > 1 else "")
    counted = paths or [file.path for file in files]
    holds = {
        each: sum(path.startswith(f"{each}/") for path in counted)
        for each in folders
        if shell.is_rooted(each)
    }
    most = max(holds.values(), default=0)
    ran_in = {step.folder for step in work.steps}
    fitting = [each for each, count in holds.items() if count > 0.8 * most and each != "/"]
    deepest = max(fitting, key=len, default="")
    # When all the changes happen to be in one part of a project, its name still belongs in their paths.
    return parent if (parent := posixpath.dirname(deepest)) in ran_in and parent != "/" else deepest


def changes(work: Work, files: list[ChangedFile]) -> Iterator[Note]:
    folder = working_folder(work, files)
    # A move is told where the file went.
    moved = {edit.operation.source for file in files for edit in file.held if edit.operation.kind == "move"}
    told = [file for file in files if file.path not in moved or _verb(file) not in ("moved away", "undone")]
    notes = [_file(file, folder) for file in told if not file.is_scratch]
    if scratch := [file for file in told if file.is_scratch and (file.held or file.is_new)]:
        notes.append(_scratch(work, scratch, folder))
    if folder and notes:
        first = min((note.event for note in notes), key=lambda event: work.order[event.id])
        yield Note(
            "changes", first, f"(paths are under {folder})", 10, place=-1, subject=folder, status="folder"
        )
    yield from notes
    yield from actions(work)


def _short(path: str, folder: str) -> str:
    return path.removeprefix(f"{folder}/") if folder else path


def _verb(file: ChangedFile) -> str:
    if not file.held:
        return "undone"
    last = file.held[-1].operation
    if last.kind == "delete":
        return "deleted"
    if last.kind == "move" and not file.path.endswith(last.path):
        return "moved away"
    first = file.held[0].operation
    if first.kind in ("move", "restore"):
        return "moved" if first.kind == "move" else "restored"
    if file.is_new:
        # A redirection does not say whether the file was there.
        return "created" if first.existed is False else "written"
    return "edited"


def _file(file: ChangedFile, folder: str) -> Note:
    verb, path = _verb(file), _short(file.path, folder)
    undos = ", ".join([*dict.fromkeys(undo.id for _, undo in file.undone)][-_IDS_NAMED:])
    if verb == "undone":
        last = file.steps[-1]
        text = f"{path} {'written, then DELETED' if file.is_new else 'edited, then UNDONE'}"
        longer = [f"{text} by `{last.title(100)}`"]
        return Note("changes", last.event, text, freshness(last.age), longer, subject=file.path, status=verb)
    steps = [*{edit.step.call.id: edit.step for edit in file.held}.values()]
    first = file.held[0].operation
    text = f"{path} {verb}"
    if first.source and verb in ("moved", "written"):
        text = f"{path} {'moved' if verb == 'moved' else 'copied'} from {_short(first.source, folder)}"
    if verb == "edited":
        text += f" {len(steps)} times" * (len(steps) > 1)
    elif verb != "deleted" and len(steps) > 1:
        text += ", then edited" + f" {len(steps) - 1} times" * (len(steps) > 2)
    if count := len(file.undone):
        text += f" ({count} other change{'s' * (count > 1)} UNDONE at {undos})"
    said = [*dict.fromkeys(filter(None, (_words(edit, folder) for edit in file.held)))]
    longer = [
        f"{text}: {' | '.join(one_line(each, 110) for each in said[-most:])}" for most in (4, 1) if said
    ]
    worth = freshness(steps[-1].age) * (1.5 + min(len(steps), 5) / 5)
    return Note(
        "changes", steps[-1].event, text, worth, [*dict.fromkeys(longer)], subject=file.path, status=verb
    )


def _words(edit: Edit, folder: str) -> str:
    """What a change was, as the log has it."""
    step, operation = edit
    given = step.call.arguments if isinstance(step.call.arguments, dict) else {}
    if isinstance(description := given.get("description"), str):
        return description
    if operation.kind == "copy":
        return f"copy of {_short(operation.source, folder)}"
    if operation.new is None:
        return f"`{step.title(100)}`" if step.script and operation.kind != "move" else ""
    return _first_difference(operation)


def _first_difference(operation: Operation) -> str:
    old, new = (
        [line.strip() for line in (text or "").splitlines()] for text in (operation.old, operation.new)
    )
    for mark, lines, others in (("+", new, set(old)), ("-", old, set(new))):
        for line in lines:
            if (
                line not in others
                and re.search(r"\w\w", line)
                and not line.startswith(("#!", "import ", "package "))
            ):
                return f"{mark} {line}"
    return ""


def _scratch(work: Work, files: Sequence[ChangedFile], folder: str) -> Note:
    files = sorted(files, key=lambda file: -work.order[file.steps[-1].call.id])
    left = [_short(file.path, folder) for file in files if file.held and _verb(file) != "deleted"]
    removed = [_short(file.path, folder) for file in files if _short(file.path, folder) not in left]

    def listed(names: Sequence[str], most: int) -> str:
        return ", ".join(one_line(name, 80) for name in names[:most]) + f" and {len(names) - most} more" * (
            len(names) > most
        )

    longer, short = (
        "scratch files: "
        + "; ".join(
            [
                *([listed(left, most)] if left else []),
                *([f"deleted {listed(removed, most // 2)}"] if removed else []),
            ]
        )
        for most in _SCRATCH_NAMED
    )
    return Note(
        "changes", files[0].steps[-1].event, short, 0.1, [longer], subject="scratch files", status="scratch"
    )
