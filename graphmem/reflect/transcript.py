"""A turn as a model is shown it: the user's words, the agent's conclusions and their evidence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphmem.model.events import Event
from graphmem.model.text import one_line
from graphmem.reflect.trust import is_directive, typed_spans, typed_text
from graphmem.reflect.turns import Turn
from graphmem.rules import outcomes
from graphmem.rules.sentences import sentences
from graphmem.summary.actions import actions
from graphmem.summary.checks import runner_of
from graphmem.summary.findings import findings
from graphmem.summary.requests import as_typed
from graphmem.summary.steps import Said, Step, Work

_USER_CHARS, _PASTED_CHARS = 1_500, 500
_CHAT_CHARS, _WORK_CHARS, _CHARS_PER_STEP, _MOST_CHARS = 200, 700, 50, 3_000
_CHECKS, _ACTIONS, _SOURCES, _LINE_CHARS = 3, 8, 4, 160
_CODE = re.compile(r"`([^`\n]{6,60})`")


class Line(NamedTuple):
    event: Event
    speaker: str
    text: str

    def __str__(self) -> str:
        return f"{self.event.id} {self.speaker}: {self.text}"


def lines_of(turn: Turn, session: Work) -> list[Line]:
    """A subagent's work shows only in what its parent concluded from it."""
    if turn.is_subagents:
        return []
    work = Work(turn.said, turn.steps, session.order)
    chars = (
        min(_WORK_CHARS + _CHARS_PER_STEP * len(turn.steps), _MOST_CHARS) if session.steps else _CHAT_CHARS
    )
    concluded = [*_conclusions(work, chars)]
    evidence = {line.event.id: line for line in (*_sources(turn.steps, session, concluded), *_results(work))}
    lines = [Line(each.event, "user", text) for each in turn.asked if (text := _asked(each))]
    lines += (Line(each.event, "pasted", text) for each in turn.asked if (text := _pasted(each)))
    lines += (*concluded, *(line for line in evidence.values() if not is_directive(line.text)))
    return sorted(lines, key=lambda line: session.order[line.event.id])


def _asked(said: Said) -> str:
    text = typed_text(said)
    if len(short := " ".join(text.split())) <= _USER_CHARS:
        return short
    later = [text[start:end] for start, end in typed_spans(said) if end > _USER_CHARS // 2][:5]
    return " … ".join([short[: _USER_CHARS // 2], *(one_line(each, 300) for each in later), short[-200:]])


def _pasted(said: Said) -> str:
    """The start of what a message quotes, such as a ticket. It says what the task is."""
    typed = typed_text(said)
    quoted = (each.text for each in sentences(as_typed(said)[:_USER_CHARS]) if each.text not in typed)
    return one_line(" ".join(each for each in quoted if not is_directive(each)), _PASTED_CHARS)


def _conclusions(work: Work, chars: int) -> Iterator[Line]:
    kept = []
    for note in sorted(findings(work), key=lambda note: -note.worth):
        if note.event.role == "assistant" and len(note.text) <= chars and not is_directive(note.text):
            kept.append(note)
            chars -= len(note.text)
    for event in {note.event.id: note.event for note in kept}.values():
        own = sorted((note for note in kept if note.event is event), key=lambda note: note.place)
        yield Line(event, "agent", " … ".join(note.text for note in own))


def _results(work: Work) -> Iterator[Line]:
    checks = {runner_of(step): step for step in work.steps if step.purpose == "check" and not step.never_ran}
    for step in [*checks.values()][-_CHECKS:]:
        if lines := outcomes.causes(step.output) if step.failed else outcomes.verdicts(step.output):
            yield _output(step, lines[0])
    acted = {note.event.id for note in actions(work)}
    for step in [step for step in work.steps if step.event.id in acted and not step.script][-_ACTIONS:]:
        yield _output(step, step.output)


def _sources(steps: Sequence[Step], session: Work, concluded: Sequence[Line]) -> list[Line]:
    """Lines that the agent speaks of, from files unchanged since. A state goes stale with them."""
    found: dict[str, Line] = {}
    changed = {key: step.event for step in session.steps for key in step.event.changes}
    reads = [
        step
        for step in reversed(steps)
        if step.event.reads
        and not step.failed
        and not any(key in changed and session.is_after(changed[key], step.event) for key in step.event.reads)
    ]
    for name in dict.fromkeys(name for line in concluded for name in _CODE.findall(line.text)):
        if len(found) < _SOURCES and (step := next((each for each in reads if name in each.output), None)):
            line = next(each for each in step.output.split("\n") if name in each)
            if not is_directive(line):
                found.setdefault(step.event.id, _output(step, line))
    return [*found.values()]


def _output(step: Step, text: str) -> Line:
    return Line(step.event, f"tool ({step.title(70)})", one_line(text, _LINE_CHARS))
