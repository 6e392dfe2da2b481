"""What a shell command plainly does to files. Where its text leaves doubt, it names no file."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from graphmem.rules.shell_words import Command, commands

PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]+)"
"""The headers of Codex's patches."""

_DIFFED_FILE = r"(?m)^(?:--- a|\+\+\+ b)/([^\t\r\n]+)"
_SHELLS = ("sh", "bash", "zsh", "dash")
_LEADING_CD = re.compile(r"cd +([\w./~@+-]+) *&&\s*")
_EXPANDS = re.compile(r"[$`*?{]")
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_BACKSLASHED = re.compile(r"[\w.-]+(?:\\[\w.-][\w .-]*)+")
_GIT_BASH_DRIVE = re.compile(r"^/([A-Za-z])/")
_IN_PLACE = re.compile(r"-[Enprsuwz0]*i.*|--in-place.*")
_OUTPUT = ("&>", "&>>", ">", ">>", ">|", "1>", "1>>")
WRITING = (*_OUTPUT, "2>", "2>>")
"""The redirections that write a file."""

# By program: the options whose value is the next word.
_VALUED = {
    **dict.fromkeys(("head", "tail"), ("-n", "-c")),
    **dict.fromkeys(("sed", "perl"), ("-e", "-f")),
    **dict.fromkeys(("grep", "rg"), ("-e", "-f", "-A", "-B", "-C", "-m", "-g", "-t", "--glob", "--type")),
    "awk": ("-f", "-F", "-v"),
    "nl": ("-b", "-s", "-v", "-w"),
    "patch": ("-i", "-p"),
    "git restore": ("-s", "--source"),
}
_VIEWERS = frozenset({"cat", "head", "tail", "nl", "tac", "less", "more", "bat", "wc"})
_SCRIPTED = frozenset({"sed", "awk", "grep", "rg"})
_ACTIONS = re.compile(
    r"[()]|cd|pushd|popd|set|export|echo|printf|true|sleep|wait|p?kill|disown|mkdir|touch|chmod|ln"
    r"|rm|mv|cp|tee|patch|apply_patch|git (checkout|fetch|mv|rebase|reset|restore|rm|switch)"
)
# A subcommand that acts or waits, as in `gh pr create` or `kubectl wait`.
_ACTING_VERB = re.compile(
    r"(add|apply|a?wait|close|commit|create|delete|(un)?install|merge|publish|pull|push|remove|restart"
    r"|send|start|stop|update)(-[a-z]+)?"
)
_MESSAGE_OPTIONS = frozenset({"--body", "--comment", "--message", "--reason", "--summary"})
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")


class Effects(NamedTuple):
    question: tuple[str, str] | None
    """The folder and the command, unless it only acts or waits."""
    reads: list[str]
    changes: list[str]


class Located(NamedTuple):
    """A simple command, and where it ran."""

    command: Command
    program: str
    words: Sequence[str]
    """Those after the program."""
    folder: str | None
    """None after a `cd` to who knows where."""

    @property
    def operands(self) -> list[str]:
        """The words that are neither options nor the script of `sed` and its like."""
        operands = _operands(self.program, self.words)
        has_script = self.program in _SCRIPTED | {"perl"} and not {"-e", "-f"} & set(self.words)
        return operands[1:] if has_script else operands

    @property
    def is_in_place(self) -> bool:
        return self.program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, self.words))

    @property
    def reads(self) -> list[str]:
        """The files that it shows."""
        redirections = self.command.redirections
        if self.program not in _VIEWERS | _SCRIPTED or self.is_in_place:
            return []
        if any(how in _OUTPUT for how, _ in redirections):
            return []
        return _paths(self.operands + [name for how, name in redirections if how == "<"], self.folder)

    def path(self, name: str) -> str | None:
        """The path of a name, in which `*` may stay, unless the text leaves it in doubt."""
        found = _paths([name.replace("*", "\0")], self.folder)
        return found[0].replace("\0", "*") if found else None


def is_rooted(path: str) -> bool:
    return path.startswith(("/", "~")) or bool(_DRIVE.match(path))


def path_in(folder: str, name: str) -> str:
    """One spelling for a path. Neither the disk nor a home folder is consulted."""
    if _DRIVE.match(folder):
        name = _GIT_BASH_DRIVE.sub(r"\1:/", name)
    if _DRIVE.match(name) or _DRIVE.match(folder) or (not folder and _BACKSLASHED.fullmatch(name)):
        folder, name = folder.replace("\\", "/"), name.replace("\\", "/")
    path = posixpath.normpath(name if is_rooted(name) else posixpath.join(folder, name))
    return path[0].upper() + path[1:] if _DRIVE.match(path) else path


def script_of(command: Any) -> str:
    """The text of a command that came as text, or as a program and its arguments."""
    if not isinstance(command, list):
        return command.strip() if isinstance(command, str) else ""
    words = [str(word) for word in command]
    if len(words) == 3 and posixpath.basename(words[0]) in _SHELLS and words[1].endswith("c"):
        return words[2].strip()
    if len(words) == 2 and words[0] == "apply_patch":
        return f"apply_patch <<'END_OF_PATCH'\n{words[1]}\nEND_OF_PATCH"
    return shlex.join(words)


def effects(script: str, folder: str) -> Effects:
    if move := _LEADING_CD.match(script):
        folder, script = path_in(folder, move[1]), script[move.end() :]
    reads: dict[str, None] = {}
    changes: dict[str, None] = {}
    asks = []
    for each in located(script, folder):
        command, read = each.command, each.reads
        changed = _changed(each, script) + [name for how, name in command.redirections if how in WRITING]
        for path in _paths(changed, each.folder):
            changes[path] = None
            # What was shown before the change must not pass for a fresh look.
            reads.pop(path, None)
        reads |= dict.fromkeys(read)
        if each.program in _VIEWERS | _SCRIPTED | {"perl"}:
            # A filter, as in `npm install | tail`, asks nothing of its own.
            is_shown = each.operands and not each.is_in_place and each.program != "perl"
            is_shown = is_shown and not any(how in _OUTPUT for how, _ in command.redirections)
            asks.append(bool(read or is_shown or not (changed or command.piped)))
        else:
            asks.append(not (_ACTIONS.fullmatch(each.program) or _acts(command.words)))
    question = (path_in(folder, "."), script) if any(asks) or not asks else None
    return Effects(question, list(reads), list(changes))


def located(script: str, folder: str) -> Iterator[Located]:
    folders: list[str | None] = [folder]
    for command in commands(script):
        program, words = _program(command.words)
        if program == "git -C" and len(words) > 1:
            inside = next(iter(_paths(words[:1], folders[-1])), None)
            yield Located(command, f"git {words[1]}", words[2:], inside)
            continue
        yield Located(command, program, words, folders[-1])
        if program == "(":
            folders.append(folders[-1])
        elif program == ")" and len(folders) > 1:
            folders.pop()
        elif program in ("cd", "pushd", "popd"):
            folders[-1] = next(iter(_paths(_operands(program, words), folders[-1])), None)


def destinations(source: str, target: str, sources: int) -> list[str]:
    """Where `cp` or `mv` may have put a source, the likelier first. A target may be a file or a folder."""
    inside = posixpath.join(target, posixpath.basename(source.rstrip("/")))
    if sources > 1 or target.endswith(("/", ".")):
        return [inside]
    if posixpath.splitext(target)[1]:
        return [target]
    return [inside, target] if posixpath.splitext(source)[1] else [target, inside]


def is_dry_run(words: Sequence[str]) -> bool:
    """Whether a command's options keep it from changing the files that it names."""
    return bool({"--check", "--dry-run", "--cached", "--staged", "--stat"} & set(words))


def _program(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    program = posixpath.basename(words[0]) if words else "true"
    if program == "git" and len(words) > 1:
        return f"{program} {words[1]}", words[2:]
    return program, words[1:]


def _acts(words: Sequence[str]) -> bool:
    """Whether a command has an acting verb, or hands over a message."""
    verbs = takewhile(_SUBCOMMAND.fullmatch, words[1:4])
    return any(map(_ACTING_VERB.fullmatch, verbs)) or any(
        option in _MESSAGE_OPTIONS and " " in value for option, value in pairwise(words)
    )


def _paths(names: Sequence[str], folder: str | None) -> list[str]:
    """After a `cd` to who knows where, only absolute names are known."""
    plain = (name for name in names if name != "-" and not _EXPANDS.search(name))
    paths = (path_in(folder or "", name) for name in plain if folder is not None or is_rooted(name))
    return [path for path in paths if not path.startswith("/dev/")]


def _changed(each: Located, script: str) -> list[str]:
    program, words, operands = each.program, each.words, each.operands
    if each.is_in_place:
        return operands
    if is_dry_run(words):
        return []
    match program:
        case "rm" | "tee" | "git rm" | "git restore":
            return operands
        case "git checkout" if "--" in words:
            return list(words[words.index("--") + 1 :])
        case "cp" | "mv" | "git mv" if len(operands) > 1 and "-t" not in words:
            *sources, target = operands
            paths = [path for source in sources for path in destinations(source, target, len(sources))]
            return paths + (sources if program != "cp" else [])
        case "apply_patch":
            return re.findall(PATCHED_FILE, script)
        case "patch" if operands:
            return operands[:1]
        case "patch" | "git apply":
            return re.findall(_DIFFED_FILE, script)
    return []


def _operands(program: str, words: Sequence[str]) -> list[str]:
    valued = _VALUED.get(program, ())
    pairs = pairwise(["", *words])
    return [word for before, word in pairs if word and not word.startswith("-") and before not in valued]
