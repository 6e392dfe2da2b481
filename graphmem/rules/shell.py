"""What a shell command plainly does to files. Where its text leaves doubt, it names no file."""

import posixpath
import re
import shlex
from collections.abc import Sequence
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
_IN_PLACE = re.compile(r"-[Enprsuwz0]*i.*|--in-place.*")
_OUTPUT = ("&>", "&>>", ">", ">>", ">|", "1>", "1>>")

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


def path_in(folder: str, name: str) -> str:
    """One spelling for a path. Neither the disk nor a home folder is consulted."""
    if _DRIVE.match(name) or _DRIVE.match(folder):
        folder, name = folder.replace("\\", "/"), name.replace("\\", "/")
    rooted = name.startswith("~") or _DRIVE.match(name)
    return posixpath.normpath(name if rooted else posixpath.join(folder, name))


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
    folders: list[str | None] = [folder]
    asks = []
    for command in commands(script):
        program, words = _program(command.words)
        read, changed = _files(program, words, command, script)
        for path in _paths(changed, folders[-1]):
            changes[path] = None
            # What was shown before the change must not pass for a fresh look.
            reads.pop(path, None)
        reads |= dict.fromkeys(_paths(read, folders[-1]))
        if program in _VIEWERS | _SCRIPTED | {"perl"}:
            # A filter, as in `npm install | tail`, asks nothing of its own.
            asks.append(bool(read or not (changed or command.piped)))
        else:
            asks.append(not (_ACTIONS.fullmatch(program) or _acts(command.words)))
        if program == "(":
            folders.append(folders[-1])
        elif program == ")" and len(folders) > 1:
            folders.pop()
        elif program in ("cd", "pushd", "popd"):
            folders[-1] = next(iter(_paths(_operands(program, words), folders[-1])), None)
    question = (path_in(folder, "."), script) if any(asks) or not asks else None
    return Effects(question, list(reads), list(changes))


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
    paths = (path_in(folder or "", name) for name in plain if folder is not None or name[:1] in ("/", "~"))
    return [path for path in paths if not path.startswith("/dev/")]


def _files(program: str, words: Sequence[str], command: Command, script: str) -> tuple[list[str], list[str]]:
    """The names that one simple command shows, and those that it changes."""
    operands = _operands(program, words)
    if program in _SCRIPTED | {"perl"} and not {"-e", "-f"} & set(words):
        operands = operands[1:]
    written = [name for how, name in command.redirections if how in (*_OUTPUT, "2>", "2>>")]
    if program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, words)):
        return [], operands + written
    if program in _VIEWERS | _SCRIPTED and not any(how in _OUTPUT for how, _ in command.redirections):
        return operands + [name for how, name in command.redirections if how == "<"], written
    return [], _changed(program, words, operands, script) + written


def _changed(program: str, words: Sequence[str], operands: list[str], script: str) -> list[str]:
    if {"--check", "--dry-run", "--cached", "--staged", "--stat"} & set(words):
        return []
    match program:
        case "rm" | "tee" | "git rm" | "git restore":
            return operands
        case "git checkout" if "--" in words:
            return list(words[words.index("--") + 1 :])
        case "cp" | "mv" | "git mv" if len(operands) > 1 and "-t" not in words:
            *sources, target = operands
            # The target may be a file or a folder. A name that does not exist was never read.
            inside = [posixpath.join(target, posixpath.basename(source)) for source in sources]
            return [target, *inside, *(sources if program != "cp" else ())]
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
