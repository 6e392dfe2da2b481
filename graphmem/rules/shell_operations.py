"""What a shell script did to files, command by command, given what came of it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphmem.model.files import Operation, OperationKind
from graphmem.rules import listings, shell
from graphmem.rules.patches import in_codex_patch, in_unified_diff
from graphmem.rules.shell import Located

_ANY = "*"
_LINE_CHARS, _PROGRAM_CHARS = 500, 20_000
_PATCH_FAILED = r"patch: \*\*|can't find file to patch|Hunk #\d+ FAILED|Reversed \(or previously"
_COMPLAINTS = {
    "patch": _PATCH_FAILED,
    "apply_patch": r"apply_patch[: ]|Invalid (?:patch|Context)|Failed to (?:find|read|apply)",
    "git apply": r"error: (?:.*patch|.*No such file)",
    "git checkout": r"error: pathspec",
    "git restore": r"error: pathspec",
    "git stash": r"No (?:local changes to save|stash entries)",
    "git commit": r"nothing to commit|no changes added",
    "cd": r".*\bcd:",
}
_RELIABLE = frozenset({"cd", "mkdir", "echo", "cat", "printf", "true", "set", "export", "(", ")"})
_REWRITES = re.compile(
    r"^git (?:pull|merge|rebase|cherry-pick|revert|am|clean)(?![\w-])"
    r"|^git (?:checkout|switch) (?!-[bBcC] \S+$)"
    r"|(?:^| )(?:--fix|--write|black|isort|rustfmt|(?:go|cargo|ruff|run|make) (?:fmt|format)|mod tidy)(?: |$)"
    r"|^(?:gofmt|gofumpt|goimports|prettier) .*-w\b|^(?:xargs|find) .*(?:sed|perl) .*-\w*i\b"
)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby")
_PATH = r"""(?P<q>['"])(?P<path>[\w./~@+-]+)(?P=q)"""
_NAMED = re.compile(rf"(?m)(?:^|; *)(?P<name>\w+) *= *(?:(?:pathlib\.)?Path\()?{_PATH}\)? *(?=$|;)")
_WRITES = re.compile(
    r"""\bopen\(([^,()\n]+), *['"][wa]|Path\(([^()\n]+)\)\.write_text|\b(\w+)\.write_text\("""
    r"|writeFileSync\(([^,()\n]+)"
)
_RANGE = re.compile(r"(?:sed -n (\d{1,6}),(\d{1,6})p|head -(?:n ?)?(\d{1,6})|cat)(?: [^-\s]\S*)?")
_NUMBERS = re.compile(r"(?:cat -n|nl -ba) [^-\s]\S*")


def in_script(script: str, folder: str, output: str, *, failed: bool) -> list[Operation]:
    located = [*shell.located(script, folder)]
    found: list[Operation] = []
    is_skipped = in_doubt = False
    for each in located:
        command = each.command
        if command.joined not in ("&&", "|"):
            is_skipped = in_doubt = False
        if is_skipped:
            continue
        own = [*_changes(each, script, output)]
        is_last = each is located[-1]
        complaint = _COMPLAINTS.get(each.program, f"{re.escape(each.program)}: ")
        if (own or each.program == "cd") and re.search(f"(?m)^(?:{complaint})", output):
            # A patch, or a command with several files, may have got some of the way.
            found += (replace(op, kind="maybe") for op in own if each.program != "apply_patch")
            is_skipped = True
        elif in_doubt or (failed and is_last and (len(located) == 1 or not found)):
            found += (replace(op, kind="maybe") for op in own)
        else:
            found += own
            if command.is_conditional:
                found += (replace(op, kind="maybe") for op in own)
            found += (Operation("read", path) for path in each.reads)
        # What follows a command that may be the one that failed may never have run.
        in_doubt |= failed and not own and each.program not in _RELIABLE
    return found if failed else _shown(located, listings.bare(output)) or found


def _changes(each: Located, script: str, output: str) -> Iterator[Operation]:
    command, program, operands = each.command, each.program, each.operands
    line = " ".join([program, *each.words])[:_LINE_CHARS]
    text = command.here_document if program in ("cat", "tee") else None
    for how, name in command.redirections:
        if how in shell.WRITING:
            is_copy = program == "cat" and not operands and not how.startswith("2")
            kind: OperationKind = "append" if how.endswith(">>") else "write"
            yield from _on(each, kind, [name], text if is_copy else None)
    if shell.is_dry_run(each.words):
        return
    if program == "tee":
        yield from _on(each, "append" if "-a" in each.words else "write", operands, text)
    elif each.is_in_place:
        yield from _on(each, "edit", operands)
    elif program in ("rm", "git rm"):
        yield from _on(each, "delete", operands)
    elif program in ("cp", "mv", "git mv") and len(operands) > 1 and "-t" not in each.words:
        yield from _transfers(each)
    elif program == "apply_patch" and each.folder is not None:
        yield from in_codex_patch(script, each.folder)
    elif program in ("patch", "git apply"):
        names = operands[:1] if program == "patch" else []
        patched = [*_on(each, "edit", names or re.findall(r"(?m)^patching file '?([^'\r\n]+)", output))]
        yield from patched or [*in_unified_diff(script, each.folder or "")] or [Operation("maybe", _ANY)]
    elif program.startswith("git ") and (found := [*_git(each)]):
        yield from found
    elif _INTERPRETER.fullmatch(program) and {"-", "-c", "-e"} & {*(each.words or ["-"])}:
        yield from _on(each, "edit", _written_by(command.here_text or " ".join(operands)))
    elif _REWRITES.search(line):
        named = [name for name in operands if posixpath.splitext(name)[1]]
        yield from _on(each, "maybe", named if named and not program.startswith("git ") else ["$"])


def _on(
    each: Located, kind: OperationKind, names: Sequence[str], new: str | None = None
) -> Iterator[Operation]:
    for name in names:
        if path := each.path(name):
            yield Operation(kind, path, new=new)
        elif not name.startswith(("/dev/", "/tmp/")):
            yield Operation("maybe", _ANY)


def _transfers(each: Located) -> Iterator[Operation]:
    *sources, target = each.operands
    for source in sources:
        path = each.path(shell.destinations(source, target, len(sources))[0])
        if path is None:
            yield Operation("maybe", _ANY)
        else:
            yield Operation("copy" if each.program == "cp" else "move", path, source=each.path(source) or "")


def _git(each: Located) -> Iterator[Operation]:
    words, operands = [*each.words], each.operands
    match each.program.removeprefix("git "):
        case "commit":
            yield Operation("commit", _ANY)
        case "reset" if "--hard" in words:
            yield Operation("restore", _ANY)
            if operands not in ([], ["HEAD"]):
                yield Operation("maybe", _ANY)
        case "stash" if operands[:1] in (["pop"], ["apply"]):
            yield Operation("unstash", _ANY)
        case "stash" if "--" in words:
            yield from _on(each, "stash", words[words.index("--") + 1 :])
        case "stash" if not {"list", "show", "drop", "clear"} & {*operands[:1]}:
            yield Operation("stash", _ANY)
        case "restore":
            is_other = any(word.startswith(("-s", "--source")) for word in words)
            yield from _on(each, "edit" if is_other else "restore", operands)
        case "checkout" if "--" in words:
            at = words.index("--")
            yield from _on(each, "restore" if words[:at] in ([], ["HEAD"]) else "edit", words[at + 1 :])
        case "checkout" if words == operands:
            # Without `--`, only its look tells a file from a branch.
            names = operands[1:] if operands[:1] == ["HEAD"] else operands
            if all(re.search(r"(?:^\.|/|\.[A-Za-z]\w{0,4})$", name) for name in names):
                yield from _on(each, "restore", names)


def _written_by(program: str) -> list[str]:
    """The files that a short program in the command itself opens for writing. `$` is one of no plain name."""
    names = ["$"] * (len(program) > _PROGRAM_CHARS)
    for write in _WRITES.finditer(program, 0, _PROGRAM_CHARS):
        target = next(filter(None, write.groups()), "").strip()
        known = {each["name"]: each["path"] for each in _NAMED.finditer(program, 0, write.start())}
        names.append(plain["path"] if (plain := re.fullmatch(_PATH, target)) else known.get(target, "$"))
    return [*dict.fromkeys(names)]


def _shown(located: Sequence[Located], output: str) -> list[Operation]:
    """The read, if the whole output is some lines of one file."""
    own = [each for each in located if each.program != "cd"]
    if not 0 < len(own) <= 2 or len(own[0].reads) != 1 or listings.is_cut(output):
        return []
    if any(how not in ("2>&", "2>") for each in own for how, _ in each.command.redirections):
        return []
    [path], (first, *rest) = own[0].reads, [" ".join(each.command.words) for each in own]
    if output.startswith(f"{own[0].program}: ") or (rest and (own[1].command.joined != "|" or own[1].reads)):
        return []
    if _NUMBERS.fullmatch(first) and all(map(_RANGE.fullmatch, rest)):
        lines = listings.numbered(output)
        return [Operation("read", path, lines=lines, length=None if rest else max(lines, default=None))]
    found = _RANGE.fullmatch(
        rest[0] if rest and re.fullmatch(r"cat [^-\s]\S*", first) else " | ".join([first, *rest])
    )
    if not found or not output.strip() or output.startswith("(Bash completed"):
        return []
    start, end, shown = int(found[1] or 1), int(found[2] or found[3] or 0), listings.lines_of(output)
    is_full = len(shown) == end - start + 1
    # Some hosts strip blank lines from both ends, and then a short range could begin anywhere.
    if end and (len(shown) > end - start + 1 or not (is_full or output.endswith("\n"))):
        return []
    length = None if is_full else start + len(shown) - 1
    return [Operation("read", path, lines=dict(enumerate(shown, start)), length=length)]
