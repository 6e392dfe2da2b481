"""The events that a summary is made from: what was said, and each call with what came of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from graphmem.log.view import View, parse_arguments
from graphmem.model.events import Event
from graphmem.model.settings import Settings, ToolRule
from graphmem.model.text import as_text, one_line
from graphmem.rules import outcomes, programs
from graphmem.rules.patterns import find_all
from graphmem.rules.recall import without_recalled
from graphmem.rules.tool_rules import folder_of, rule_for, script_in

_READ_BYTES = 2**20
_KEPT_CHARS = 32_000
_HALF_AGE = 60
_FOLDERS = re.compile(r"(?<![\w.:/-])(?:/[\w.@-]+){2,}/(?=[\w.@-]+/[\w.@-]+(?![\w./@-]))")


@dataclass(slots=True)
class Said:
    """A message or a thought."""

    event: Event
    text: str
    age: int = 0
    """How many calls and requests came after it."""
    ends_turn: bool = False
    """It is the agent's last word before the user's next, or the last of all."""


@dataclass
class Step:
    """A call, with its whole arguments, and what came of it."""

    call: Event
    rule: ToolRule
    result: Event | None = None
    output: str = ""
    exit_code: int | None = None
    age: int = 0

    @property
    def event(self) -> Event:
        return self.result or self.call

    @cached_property
    def script(self) -> str:
        return script_in(self.call, self.rule)

    @cached_property
    def folder(self) -> str:
        return folder_of(self.call.arguments, {**self.event.fields, **self.call.fields})

    @cached_property
    def purpose(self) -> programs.Purpose | None:
        """That of its shell command, if it has one."""
        return programs.purpose_of(self.script) if self.script else None

    @cached_property
    def never_ran(self) -> bool:
        """It was refused, interrupted or sent to the background, so its result says nothing of the world."""
        return bool(
            self.result and self.rule.no_answer and find_all(self.rule.no_answer, self.result.preview)
        )

    @cached_property
    def failed(self) -> bool:
        if self.result is None:
            return False
        flagged = self.result.error or bool(self.exit_code)
        if self.purpose == "look":
            # A search that finds nothing exits with 1, and what a file says is no failure of the command.
            return flagged and outcomes.ends_in_a_complaint(self.output)
        if self.purpose:
            return flagged or outcomes.shows_failure(self.output)
        return flagged or (not self.result.reads and outcomes.is_refusal(self.output))

    def title(self, width: int) -> str:
        """The call in a few words. Of a long path only the end is kept, as that is what tells paths apart."""
        if self.script:
            text = programs.abridged(self.script)
        else:
            given = self.call.arguments
            named = given.items() if isinstance(given, dict) else [("", given)]
            values = ((name, one_line(" ".join(values_of(value)), 4 * width)) for name, value in named)
            is_plain = any(each.kind == "file" for each in (*self.rule.reads, *self.rule.changes))
            shown = (value if is_plain or not name else f"{name}={value}" for name, value in values if value)
            text = f"{self.call.tool} {' '.join(sorted(shown, key=lambda each: is_plain and ' ' in each))}"
        if self.folder.count("/") > 1:
            text = text.replace(f"{self.folder}/", "")
        return one_line(_FOLDERS.sub("…/", text[: 8 * width]), width)


@dataclass(slots=True)
class Work:
    """Some events, in the order in which they happened."""

    said: list[Said] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    order: dict[str, int] = field(default_factory=dict)
    """Each event's place, by id."""

    def is_after(self, one: Event, other: Event) -> bool:
        return self.order[one.id] > self.order[other.id]


def freshness(age: int) -> float:
    """From 1 for the latest step down to a half, as what was found early may still be what matters."""
    return 0.5 + 0.5 * _HALF_AGE / (_HALF_AGE + age)


def read_work(view: View, events: Iterable[Event]) -> Work:
    """`events` are in the order in which they happened."""
    content = [event for event in events if event.is_content]
    small = (event for event in content if event.size <= _READ_BYTES and not event.binary)
    texts = {event.id: as_text(without_recalled(payload)) for event, payload in view.payloads(small)}
    work, settings = Work(order={event.id: at for at, event in enumerate(content)}), view.settings()
    steps: dict[str | None, Step] = {}
    for event in content:
        text = texts.get(event.id, event.preview)
        if event.kind == "tool_call":
            steps[event.id] = _step(event, texts.get(event.id), settings)
        elif event.kind != "tool_result":
            work.said.append(Said(event, _ends(text)))
        elif step := steps.get(event.call):
            step.result, (step.output, code) = event, outcomes.unwrapped(_ends(text))
            step.exit_code = given if isinstance(given := event.fields.get("exit_code"), int) else code
    work.steps = [*steps.values()]
    _date(work, content)
    return work


def _step(call: Event, payload: str | None, settings: Settings) -> Step:
    if call.abridged and payload is not None:
        call = replace(call, arguments=parse_arguments(payload), abridged=False)
    return Step(call, rule_for(call.tool or "", call.arguments, settings))


def _ends(text: str) -> str:
    half = _KEPT_CHARS // 2
    return text if len(text) <= _KEPT_CHARS else f"{text[:half]}\n…\n{text[-half:]}"


def _date(work: Work, events: Sequence[Event]) -> None:
    said = {each.event.id: each for each in work.said}
    steps = {each.call.id: each for each in work.steps}
    age, acted = 0, set[str]()
    for event in reversed(events):
        if step := steps.get(event.id):
            step.age, age = age, age + 1
            acted.add(event.session)
        elif each := said.get(event.id):
            each.age = age
            if is_by_the_user(event):
                age += 1
                acted.discard(event.session)
            elif event.kind == "message" and event.role == "assistant":
                each.ends_turn = event.session not in acted


def is_by_the_user(event: Event) -> bool:
    return event.kind == "message" and event.role == "user" and not event.injected


def values_of(data: Any) -> Iterator[str]:
    """The values in a call's arguments, without JSON's escapes."""
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from values_of(each)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield str(data)
