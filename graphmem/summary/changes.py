"""The files and other resources that really changed, and the changes that were undone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphmem.model.events import Event
from graphmem.model.text import one_line
from graphmem.rules import outcomes, shell
from graphmem.rules.tool_rules import resource_names
from graphmem.summary.model import Note
from graphmem.summary.steps import Step, Work, freshness

_CHANGING_TOOL = re.compile(
    r"(?:^|[_.-])(?:add|apply|approve|assign|book|cancel|close|create|delete|disable"
    r"|enable|exchange|issue|modify"
    r"|move|pay|place|post|refund|remove|rename|reserve|reset|resume|return|schedule|send"
    r"|set|submit|suspend|toggle"
    r"|transfer|update|upload|write)(?:$|[_.-])"
)
_READING_TOOL = re.compile(r"(?:^|[_.-])(?:get|list|search|find|read|check|fetch|view|plan|stdin)(?:$|[_.-])")


@dataclass(slots=True)
class ChangedFile:
    path: str
    steps: list[Step] = field(default_factory=list)
    """Those that changed it, oldest first."""
    undone: list[tuple[Event, Event]] = field(default_factory=list)
    """Each change that no longer holds, with the event that undid it."""


def changed_files(work: Work) -> list[ChangedFile]:
    files: dict[str, ChangedFile] = {}
    for step in work.steps:
        if step.result and step.result.changes and not (step.failed and step.purpose in (None, "edit")):
            named = (each for each in step.rule.changes if each.kind == "file")
            paths = [p for each in named for p in resource_names(each, step.call.arguments, step.call.fields)]
            paths += shell.effects(step.script, step.folder).changes if step.script else []
            for path in paths:
                if not any(path.startswith(f"{other}/") for other in paths):
                    files.setdefault(path, ChangedFile(path)).steps.append(step)
    return [*files.values()]


def changes(work: Work, files: list[ChangedFile]) -> Iterator[Note]:
    for file in files:
        last = file.steps[-1]
        text = f"{file.path} changed" + f" {len(file.steps)} times" * (len(file.steps) > 1)
        worth = freshness(last.age) * (1 + min(len(file.steps), 5) / 5)
        yield Note("changes", last.event, text, worth, subject=file.path, status="changed")
    for step in filter(_acts, work.steps):
        said = outcomes.gist(step.output) if step.script else [step.output]
        short = f"`{step.title(120)}` → {one_line(next(iter(said), 'done'), 120)}"
        longer = f"`{step.title(300)}` → {one_line(step.output, 400) or 'done'}"
        yield Note(
            "changes",
            step.event,
            short,
            freshness(step.age),
            [longer],
            subject=step.title(120),
            status="changed",
        )


def _acts(step: Step) -> bool:
    """Whether a step changed something that is no file. Without a tool rule, only the tool's name tells."""
    if step.result is None or step.failed or step.never_ran:
        return False
    if step.script:
        return step.purpose == "action"
    if step.rule.changes or step.rule.reads:
        return any(each.kind not in ("file", "task", "task list") for each in step.rule.changes)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", step.call.tool or "").lower()
    return bool(_CHANGING_TOOL.search(name)) and not _READING_TOOL.search(name)
