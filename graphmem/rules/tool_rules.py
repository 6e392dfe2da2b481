"""What a result bears on, by the tool rules: the question that it answers, and what it read or changed."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from graphmem.model.events import Event
from graphmem.model.settings import Resource, Settings, ToolRule
from graphmem.model.text import fingerprint, to_json
from graphmem.rules import disk_reads, outcomes, shell
from graphmem.rules.coding_rules import CODING_RULES
from graphmem.rules.patterns import find_all

_RESOURCES_PER_CALL = 64
_DEFAULT = ToolRule(tool="*")

_Named = tuple[str, str]
"""A resource's kind and name."""


class ToolEffects(NamedTuple):
    """Supersession keys and resources are opaque names, which differ between isolated sessions."""

    topic: str | None
    answers: bool
    """False for an error: a later result outdates it, but it outdates nothing."""
    reads: tuple[str, ...]
    changes: tuple[str, ...]


class _Bearing(NamedTuple):
    question: Any
    answers: bool
    reads: list[_Named]
    changes: list[_Named]


def rule_for(tool: str, arguments: Any, settings: Settings | None = None) -> ToolRule:
    """The first rule that fits, of the namespace's own and then the built-in ones."""
    given, own = _by_name(arguments), settings.tool_rules if settings else []
    for rule in (*(rule for rule in own if _fits(tool, rule.tool)), *_built_in(tool)):
        if all(_fits(given.get(name), value) for name, value in rule.when.items()):
            return rule
    return _DEFAULT


@lru_cache(maxsize=1_024)
def _built_in(tool: str) -> list[ToolRule]:
    return [rule for rule in CODING_RULES if _fits(tool, rule.tool)]


def _fits(value: object, glob: str) -> bool:
    return isinstance(value, str) and (value == glob or fnmatchcase(value, glob))


def _by_name(arguments: Any) -> dict[str, Any]:
    return arguments if isinstance(arguments, dict) else {}


def file_key(scope: str, path: str) -> str:
    return fingerprint(scope, "file", path)


def file_name_keys(scope: str, path: str) -> tuple[str, str]:
    """The keys for reads and for changes of any file with this one's name, by which a short path is found.

    They differ, so that a change of one `main.py` makes no read of another stale.
    """
    name = posixpath.basename(path)
    return fingerprint(scope, "read of a file named", name), fingerprint(
        scope, "change of a file named", name
    )


def files_of(result: Event, call: Event, settings: Settings) -> dict[str, str]:
    """The paths that a result's keys stand for."""
    if disk_reads.is_disk_read(result):
        return {result.reads[0]: call.arguments["path"]}
    rule = rule_for(call.tool or "", call.arguments, settings)
    found = _bearing(result, call, rule)
    paths = (name for kind, name in (*found.reads, *found.changes) if kind == "file")
    return {file_key(_scope(result, rule), path): path for path in paths}


def effects_of(result: Event, call: Event, settings: Settings) -> ToolEffects:
    if disk_reads.is_disk_read(result):
        file = _scope(result, _DEFAULT), call.arguments["path"]
        judged = map(disk_reads.judged_key, disk_reads.events_judged(result))
        return ToolEffects(None, False, (file_key(*file), file_name_keys(*file)[0], *judged), ())
    rule = rule_for(call.tool or "", call.arguments, settings)
    if rule.no_answer and find_all(rule.no_answer, result.preview):
        return ToolEffects(None, False, (), ())
    question, answers, reads, changes = _bearing(result, call, rule)
    scope = _scope(result, rule)

    def keys(resources: list[_Named], which: int) -> tuple[str, ...]:
        kept = list(dict.fromkeys(resources))[:_RESOURCES_PER_CALL] if answers else []
        by_name = (file_name_keys(scope, name)[which] for kind, name in kept if kind == "file")
        return (*(fingerprint(scope, *resource) for resource in kept), *dict.fromkeys(by_name))

    topic = None if question is None else fingerprint(scope, to_json(question, checked=True))
    return ToolEffects(topic, answers and topic is not None, keys(reads, 0), keys(changes, 1))


def _scope(result: Event, rule: ToolRule) -> str:
    return result.session if result.isolated or rule.scope == "session" else ""


def _bearing(result: Event, call: Event, rule: ToolRule) -> _Bearing:
    if "cwd" in result.fields and "cwd" not in call.fields:
        # `Session.tool` gives its fields to the result.
        call = replace(call, fields=result.fields)
    reads, changes = _resources(rule.reads, call, result), _resources(rule.changes, call, result)
    answers = rule.errors_are_results or not result.error
    if script := script_in(call, rule):
        found = shell.effects(script, folder_of(call.arguments, call.fields))
        question: Any = found.question and ["shell", *found.question]
        reads += [("file", path) for path in found.reads]
        changes += [("file", path) for path in found.changes]
        # A failure is the test run's if there is one. Otherwise it is the edit's, which then changed nothing.
        failed = result.error or outcomes.unwrapped(result.preview).exit_code
        answers = answers and not (failed and question is None)
    else:
        question = None if rule.changes and not rule.reads else _question(rule, call, reads)
    # Codex names the process of a command that is still running, whose output is thus only a start.
    if rule.action or (script and "process" in result.fields):
        question = None
    return _Bearing(question, answers, reads, changes)


def _question(rule: ToolRule, call: Event, reads: Sequence[_Named]) -> list[Any]:
    arguments = call.arguments
    if rule.named_by is not None and isinstance(arguments, dict):
        arguments = {name: arguments.get(name) for name in rule.named_by}
    if rule.scope != "folder":
        return [call.tool, arguments]
    paths = [name for kind, name in reads if kind == "file"]
    if paths and isinstance(arguments, dict):
        # A path says where the call looked, from whichever folder and however it was spelled.
        whole = (resource for resource in rule.reads if resource.kind == "file" and not resource.pattern)
        arguments = arguments | {name: None for resource in whole for name in resource.arguments}
    return [call.tool, arguments, paths or shell.path_in(folder_of(call.arguments, call.fields), ".")]


def script_in(call: Event, rule: ToolRule) -> str:
    """The shell command of a call, or nothing if it has none."""
    if rule.shell is None:
        return ""
    free_text = isinstance(call.arguments, str)
    return shell.script_of(call.arguments if free_text else _by_name(call.arguments).get(rule.shell))


def folder_of(arguments: Any, fields: Mapping[str, Any]) -> str:
    """Where a call ran, or nothing if that is unknown. Importers put the whole path in `cwd`."""
    folders = (fields.get("cwd"), _by_name(arguments).get("workdir"))
    known, asked = (each if isinstance(each, str) else "" for each in folders)
    folder = asked if asked.startswith("/") else known or asked
    return folder and posixpath.normpath(folder)


def _resources(resources: Sequence[Resource], call: Event, result: Event) -> list[_Named]:
    return [
        (resource.kind, name)
        for resource in resources
        for name in resource_names(resource, call.arguments, call.fields, result.preview)
    ]


def resource_names(
    resource: Resource, arguments: Any, fields: Mapping[str, Any], preview: str = ""
) -> list[str]:
    """The names that a call gives a resource. `preview` is its result's."""
    source = preview if resource.in_output else arguments
    values = (
        [source] if isinstance(source, str) else [_by_name(source).get(name) for name in resource.arguments]
    )
    if any(value is None for value in values):
        return []
    text = "\n".join(map(_as_text, values))
    names = find_all(resource.pattern, text) if resource.pattern else [text]
    folder = folder_of(arguments, fields)
    return [shell.path_in(folder, name) for name in names] if resource.kind == "file" else names


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return value if isinstance(value, str) else to_json(value)
