"""What a result bears on, by the tool rules: the question that it answers, and what it read or changed."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from graphmem.model.coding_rules import CODING_RULES
from graphmem.model.events import Event
from graphmem.model.patterns import find_all
from graphmem.model.settings import Settings, Thing, ToolRule
from graphmem.model.text import fingerprint, to_json

_THINGS_PER_CALL = 64
_DEFAULT = ToolRule(tool="*")


class Bearing(NamedTuple):
    """Topics and things are opaque names, which differ between isolated sessions."""

    topic: str | None
    answers: bool
    """False for an error: a later result outdates it, but it outdates nothing."""
    reads: tuple[str, ...]
    changes: tuple[str, ...]


def rule_for(tool: str, arguments: Any, settings: Settings) -> ToolRule:
    given = arguments if isinstance(arguments, dict) else {}
    for rule in (*settings.tool_rules, *CODING_RULES):
        named = rule.tool == tool or fnmatchcase(tool, rule.tool)
        if named and all(given.get(name) == value for name, value in rule.when.items()):
            return rule
    return _DEFAULT


def bearing(result: Event, call: Event, settings: Settings) -> Bearing:
    tool, arguments = call.tool or "", call.arguments
    rule = rule_for(tool, arguments, settings)
    world = result.session if result.isolated else ""
    answers = rule.errors_are_results or not result.error

    def names(things: Sequence[Thing]) -> tuple[str, ...]:
        found = (
            fingerprint(world, thing.kind, name)
            for thing in things
            for name in thing_names(thing, arguments, call.fields)
        )
        return tuple(dict.fromkeys(found))[:_THINGS_PER_CALL] if answers else ()

    reads, changes = names(rule.reads), names(rule.changes)
    if rule.action or (changes and not reads):
        return Bearing(None, False, reads, changes)
    if rule.named_by is not None and isinstance(arguments, dict):
        arguments = {name: arguments.get(name) for name in rule.named_by}
    return Bearing(fingerprint(world, tool, to_json(arguments)), answers, reads, changes)


def thing_names(thing: Thing, arguments: Any, fields: Mapping[str, Any]) -> Iterator[str]:
    given = arguments if isinstance(arguments, dict) else {}
    values = [arguments] if isinstance(arguments, str) else [given.get(name) for name in thing.arguments]
    if any(value is None for value in values):
        return
    text = "\n".join(map(_as_text, values))
    folder = given.get("workdir") or fields.get("cwd")
    for name in find_all(thing.pattern, text) if thing.pattern else [text]:
        if thing.kind == "file":
            yield posixpath.normpath(posixpath.join(folder if isinstance(folder, str) else "", name))
        else:
            yield name


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return value if isinstance(value, str) else to_json(value)
