"""Wiring a project's coding agents to a memory, and unwiring them."""

import shutil
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from graphmem.integrations.coding import entries, options, shells
from graphmem.integrations.coding.files import SettingsFile
from graphmem.memory import Memory
from graphmem.model.errors import InputError

HOSTS = ("claude-code", "codex")

_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SubagentStop")
# Codex hands a server only the variables that its entry names.
_VARIABLES = (
    *("NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"),
    *("GRAPHMEM_BLOBS", "GRAPHMEM_SPOOL", "GRAPHMEM_EMBEDDER", "GRAPHMEM_RERANKER"),
    *("GRAPHMEM_QUERY_PREFIX", "GRAPHMEM_PASSAGE_PREFIX"),
    *("GRAPHMEM_CACHE", "GRAPHMEM_CACHE_MB", "GRAPHMEM_S3_ROLE"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL", "AWS_REGION"),
)
_NOTE = """\
## Memory

graphmem records every prompt, tool call and result of this project's sessions.

- Before you redo work or ask again, look it up: `memory_search` by topic, `memory_grep` by exact text,
  `memory_disclose` for any id. In a shell: `graphmem search`, `graphmem grep`, `graphmem show`.
- When a goal, a constraint or a decision is settled, keep it with `memory_update`, and cite its evidence.
- A stale state rests on something that has changed. Check it before you rely on it."""


class Wiring(NamedTuple):
    """The memory that a project's agents use. A folder is given by its whole path."""

    store: str
    namespace: str

    def command(self, verb: str) -> list[str]:
        """One that works from any folder, with any PATH."""
        script = shutil.which("graphmem", path=sysconfig.get_path("scripts"))
        program = [script] if script else [sys.executable, "-P", "-m", "graphmem"]
        return [*program, "--store", self.store, "--namespace", self.namespace, verb]


class HostConfig(NamedTuple):
    """graphmem's entry in one file."""

    host: str | None
    what: str
    file: str
    edit: Callable[[str, Wiring | None], str]


class Found(NamedTuple):
    """How a part stands in a project."""

    host: str | None
    what: str
    file: str
    wired: bool
    problem: str | None = None


def wiring_of(store: str, namespace: str) -> Wiring:
    return Wiring(store if "://" in store else str(Path(store).expanduser().absolute()), namespace)


def wire(
    project: Path,
    wiring: Wiring,
    hosts: Collection[str],
    *,
    local: bool = False,
    chosen: options.Options | None = None,
) -> dict[HostConfig, bool]:
    """Each part, and whether it changed. If any file is not understood, none is touched.

    The hooks keep the options that they have, except those that are `chosen`.
    """
    given = {options.RECALL: "on"} | options_in(project, hosts) | (chosen or {})
    hook_options = options.as_words(given | {options.PROJECT: str(project)})
    unused = ".claude/settings.json" if local else ".claude/settings.local.json"
    parts = [part for part in _parts(project, hook_options) if part.host in (*hosts, None)]
    plan = _plan(project, {part: None if part.file == unused else wiring for part in parts})
    with Memory.open(wiring.store, namespace=wiring.namespace) as memory:
        memory.configure(redact=True)
    _carry_out(project, plan)
    return {part: part in plan for part in parts if part in plan or _holds(project, part)}


def unwire(project: Path, hosts: Collection[str]) -> list[HostConfig]:
    """The parts that were taken out. The memory stays, and so does the line that keeps it out of git."""
    plan = _plan(project, {part: None for part in _parts(project) if part.host in hosts})
    _carry_out(project, plan)
    return list(plan)


def survey(project: Path) -> list[Found]:
    found = []
    for part in _parts(project):
        try:
            found.append(Found(*part[:3], _holds(project, part)))
        except InputError as error:
            found.append(Found(*part[:3], False, str(error)))
    return found


def hook_commands(project: Path, file: str) -> list[list[str]]:
    with _naming(project / file):
        return [shells.split(line) for line in entries.hook_commands(SettingsFile(project / file).text)]


def parse_hook(command: list[str]) -> tuple[str, str, options.Options] | None:
    return options.parse(command[4:] if command[1:4] == ["-P", "-m", "graphmem"] else command[1:])


def options_in(project: Path, hosts: Collection[str]) -> options.Options:
    """Those of the hooks that are wired for these hosts."""
    files = (part.file for part in _parts(project) if part.what == "hooks" and part.host in hosts)
    parsed = (parse_hook(command) for file in files for command in hook_commands(project, file))
    return next((each[2] for each in parsed if each and each[2]), {})


def _parts(project: Path, hook_options: Sequence[str] = ()) -> list[HostConfig]:
    def command(wiring: Wiring | None) -> str | None:
        return shells.join([*wiring.command("hook"), *hook_options]) if wiring else None

    def hooks(text: str, wiring: Wiring | None) -> str:
        return entries.with_hooks(text, _EVENTS, command(wiring))

    def claude_hooks(text: str, wiring: Wiring | None) -> str:
        # On Windows, Claude Code would choose Git Bash if it is installed.
        shell = "powershell" if shells.is_windows() else None
        return entries.with_hooks(text, (*_EVENTS, "PostToolUseFailure"), command(wiring), shell)

    def ignored(text: str, wiring: Wiring | None) -> str:
        if wiring is None:
            return entries.with_block(text, "# {}", None)
        if not (store := Path(wiring.store)).is_relative_to(project):
            return text
        name = "".join(
            f"\\{each}" if each in "*?[\\" else each for each in store.relative_to(project).as_posix()
        )
        return entries.with_block(text, "# {}", f"/{name}/")

    return [
        HostConfig("claude-code", "hooks", ".claude/settings.json", claude_hooks),
        HostConfig("claude-code", "hooks", ".claude/settings.local.json", claude_hooks),
        HostConfig("claude-code", "MCP server", ".mcp.json", _claude_server),
        HostConfig("claude-code", "note", ".claude/rules/graphmem.md", _note),
        HostConfig("codex", "hooks", ".codex/hooks.json", hooks),
        HostConfig("codex", "MCP server", ".codex/config.toml", _codex_server),
        HostConfig("codex", "note", "AGENTS.md", _note),
        HostConfig(None, "ignored store", ".gitignore", ignored),
    ]


def _server(wiring: Wiring) -> entries.Json:
    program, *arguments = wiring.command("mcp")
    return {"command": program, "args": arguments}


def _claude_server(text: str, wiring: Wiring | None) -> str:
    return entries.with_json_server(text, _server(wiring) if wiring else None)


def _codex_server(text: str, wiring: Wiring | None) -> str:
    return entries.with_toml_server(text, _server(wiring) | {"env_vars": [*_VARIABLES]} if wiring else None)


def _note(text: str, wiring: Wiring | None) -> str:
    return entries.with_block(text, "<!-- {} -->", _NOTE if wiring else None)


def _holds(project: Path, part: HostConfig) -> bool:
    return bool(_plan(project, {part: None}))


def _plan(
    project: Path, wanted: dict[HostConfig, Wiring | None]
) -> dict[HostConfig, tuple[SettingsFile, str]]:
    """The new text of each file that changes."""
    plan = {}
    for part, wiring in wanted.items():
        with _naming(project / part.file):
            file = SettingsFile(project / part.file)
            if (text := part.edit(file.text, wiring)) != file.text:
                plan[part] = file, text
    return plan


def _carry_out(project: Path, plan: dict[HostConfig, tuple[SettingsFile, str]]) -> None:
    for part, (file, text) in plan.items():
        file.write(text)
        for folder in Path(part.file).parents[:-1]:
            with suppress(OSError):
                (project / folder).rmdir()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, RecursionError, TOMLKitError) as error:
        raise InputError(
            f"cannot understand {path}: {error}. It is untouched; mend it and try again"
        ) from None
