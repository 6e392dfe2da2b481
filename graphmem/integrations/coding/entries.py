"""graphmem's entry in each kind of settings file.

Each function gives a file's text with that entry set, or without it if there is none to set. Text that needs
no change comes back as it is, and text that cannot be understood raises `ValueError`.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import tomlkit

from graphmem.formats.claude_code import HOOK_COMMAND
from graphmem.integrations.coding.shells import is_powershell

NAME = "graphmem"

_HOOK_SECONDS = 20

Json = dict[str, Any]


def with_hooks(text: str, events: Sequence[str], command: str | None, shell: str | None = None) -> str:
    def change(settings: Json) -> None:
        hooks = _member(settings, "hooks", dict)
        for event in dict.fromkeys([*hooks, *events]):
            groups = _member(hooks, event, list)
            if _set_hook(groups, command if event in events else None, shell):
                _keep(hooks, event, groups)
                _keep(settings, "hooks", hooks)

    return _changed_json(text, change)


def hook_commands(text: str) -> list[str]:
    """graphmem's own, once each."""
    hooks = _member(_parsed(text), "hooks", dict)
    ours = (hook for event in hooks for group in _member(hooks, event, list) for hook in _ours(group))
    return list(dict.fromkeys(hook["command"] for hook in ours))


def with_json_server(text: str, server: Json | None) -> str:
    def change(settings: Json) -> None:
        servers = _member(settings, "mcpServers", dict)
        if server or NAME in servers:
            _keep(servers, NAME, server and _member(servers, NAME, dict) | server)
            _keep(settings, "mcpServers", servers)

    return _changed_json(text, change)


def with_toml_server(text: str, server: Json | None) -> str:
    settings = tomlkit.parse(text)
    servers = _member(settings.unwrap(), "mcp_servers", dict)
    entry = _member(servers, NAME, dict)
    if (entry | server == entry) if server else (NAME not in servers):
        return text
    if not server:
        _table(settings).pop(NAME)
        if len(servers) == 1:
            settings.pop("mcp_servers", None)
        rest = tomlkit.dumps(settings)
        return rest.removesuffix("\n") if rest.endswith("\n\n") or not rest.strip() else rest
    if NAME in servers:
        _table(settings)[NAME].update(server)
    elif isinstance(settings.get("mcp_servers"), tomlkit.items.InlineTable):
        _table(settings)[NAME] = server
    else:
        # At the end, where it parts no comment from the table that the comment is about.
        settings = tomlkit.parse(_followed_by(text, tomlkit.dumps({"mcp_servers": {NAME: server}})))
    return tomlkit.dumps(settings)


def with_block(text: str, comment: str, body: str | None) -> str:
    """Lines between two marks. `comment` is the file's form of a comment, with `{}` for its words."""
    begin, end = (comment.format(f"{word} {NAME}") for word in ("begin", "end"))
    block = f"{begin}\n{body}\n{end}\n" if body else ""
    found = re.search(rf"(?ms)(^\n)?^{re.escape(begin)}\r?$.*?^{re.escape(end)}\r?$\n?", text)
    if text.count(begin) != bool(found):
        raise ValueError(f"it must have `{begin}` once, and `{end}` after it")
    if not found:
        return _followed_by(text, block) if block else text
    return text[: found.start()] + (block and (found[1] or "") + block) + text[found.end() :]


def _followed_by(text: str, more: str) -> str:
    return text.removesuffix("\n") + "\n\n" + more if text else more


def _table(settings: tomlkit.TOMLDocument) -> Any:
    return settings["mcp_servers"]


def _set_hook(groups: list[Any], command: str | None, shell: str | None) -> bool:
    """Whether anything changed. A hook that is there keeps its matcher and time-out, and loses any double."""
    if command and not any(map(_ours, groups)):
        groups.append({"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]})
    found = [(group, hook) for group in groups for hook in _ours(group)]
    matchers = []
    for group, hook in found:
        if command and group.get("matcher") not in matchers:
            matchers.append(group.get("matcher"))
            if shell or is_powershell(str(hook["command"])):
                _keep(hook, "shell", shell)
            hook["command"] = command
        else:
            group["hooks"] = [each for each in group["hooks"] if each is not hook]
            if not group["hooks"]:
                groups.remove(group)
    return bool(found)


def _ours(group: Any) -> list[Json]:
    hooks = _member(group, "hooks", list) if isinstance(group, dict) else []
    return [
        hook for hook in hooks if isinstance(hook, dict) and HOOK_COMMAND.search(str(hook.get("command")))
    ]


def _member(settings: Json, name: str, kind: type) -> Any:
    if not isinstance(value := settings.get(name, kind()), kind):
        raise ValueError(f"`{name}` must be {'a list' if kind is list else 'a table of names and values'}")
    return value


def _keep(settings: Json, name: str, value: object) -> None:
    if value:
        settings[name] = value
    else:
        settings.pop(name, None)


def _parsed(text: str) -> Json:
    if not isinstance(settings := json.loads(text) if text.strip() else {}, dict):
        raise ValueError("it must hold a JSON object")
    return settings


def _changed_json(text: str, change: Callable[[Json], None]) -> str:
    change(settings := _parsed(text))
    if settings == _parsed(text):
        return text
    indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    ending = "\n" if text.endswith("\n") or not text else ""
    return (
        json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + ending
        if settings
        else ""
    )
