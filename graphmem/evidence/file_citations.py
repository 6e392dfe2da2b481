"""The files that states rest on, and the text in each that a citation stands for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.files import Operation
from graphmem.model.ids import seq_of
from graphmem.model.settings import Settings
from graphmem.model.states import Quote, StateNode
from graphmem.model.text import as_text
from graphmem.rules import outcomes
from graphmem.rules.disk_reads import has_words, is_inside_word
from graphmem.rules.file_operations import operations
from graphmem.rules.quotes import spellings
from graphmem.rules.tool_rules import files_of, rule_for

_LINE_NUMBER = re.compile(r"(?m)^(?: *\d+(?:\t|→)|(?:[^\s:]+:)?\d+:)")
_WORD_CHARS = 200
_CHANGES_FOLLOWED = 20


@dataclass(slots=True)
class CitedFile:
    """One file under one citation."""

    path: str
    texts: list[str] = field(default_factory=list)
    """What the file is known to have held of the evidence. With none, the evidence rests on all of it."""
    exists: bool | None = None
    """Whether the file was there, if the log says."""


@dataclass(slots=True)
class Citation:
    state: StateNode
    quote: Quote
    result: Event
    """The cited result, or that of the cited call, or the edit that an outcome tells of."""
    files: list[CitedFile]
    readings: list[str] = field(default_factory=list)
    """The quote as a file might hold it, if it is from a command whose output is not known to be a file."""


def file_citations(view: View, states: Sequence[StateNode]) -> Iterator[Citation]:
    """Those that rest on files: reads, edits, and the rule-made checks and outcomes that followed edits."""
    followed = _changes_followed(view, [state for state in states if state.origin == "rule" and state.cites])
    citing = (*states, *(each for changes in followed.values() for each in changes))
    cited = view.events_by_id(quote.event for state in citing for quote in state.cites)
    steps = _steps(view, [event for event in cited.values() if event.tool and event.is_content])
    settings = view.settings()
    paths = {id: files_of(result, call, settings) for id, (call, result) in steps.items()}

    def last_edits(among: Iterable[StateNode]) -> dict[str, str]:
        """The cited event that last changed each file."""
        ids = sorted({q.event for state in among for q in state.cites} & steps.keys(), key=seq_of)
        return {paths[id][key]: id for id in ids for key in steps[id][1].changes if key in paths[id]}

    for state in states:
        last = last_edits(followed.get(state.id, [state]))
        if state.id not in followed:
            for quote in (quote for quote in state.cites if quote.event in steps):
                step = _, result = steps[quote.event]
                # If it cites several edits of a file, the last may have undone the others.
                own = [
                    path
                    for key, path in paths[quote.event].items()
                    if key in result.reads or (key in result.changes and steps[last[path]][1].id == result.id)
                ]
                if own:
                    yield _citation(view, settings, state, quote, step, own)
        elif state.type == "outcome":
            for path, id in last.items():
                edit = _citation(view, settings, state, Quote(event=id), steps[id], [path])
                yield replace(edit, quote=state.cites[0])
        else:
            for quote in (quote for quote in state.cites if quote.event in steps):
                yield Citation(state, quote, steps[quote.event][1], [*map(CitedFile, last)])


def _changes_followed(view: View, states: Sequence[StateNode]) -> dict[str, list[StateNode]]:
    """By the id of a check or an outcome."""
    told = [state for state in states if state.type == "outcome"]
    steps = view.states_by_id(id for state in told for id in state.follows)
    found = {state.id: [steps[id] for id in state.follows if id in steps] for state in told}
    return found | {state.id: _changes_before(view, state) for state in states if state.type == "check"}


def _changes_before(view: View, check: StateNode) -> list[StateNode]:
    """A check is derived from the latest change, which supersedes the one before it."""
    found: list[StateNode] = []
    ids = check.derived_from
    while ids and len(found) < _CHANGES_FOLLOWED:
        found += (level := view.states_by_id(ids).values())
        ids = [id for state in level for id in state.supersedes]
    return found


def _steps(view: View, cited: Sequence[Event]) -> dict[str, tuple[Event, Event]]:
    """The call, with its whole arguments, and the result that each event is one of."""
    asked = [event.id for event in cited if event.kind == "tool_call"]
    answers = view.events_by_id(
        edge.source for edge in view.edges(asked, ["RESULT_OF"], "in", 4 * len(asked))
    )
    results = {result.call or "": result for result in answers.values()}
    results |= {event.id: event for event in cited if event.kind == "tool_result"}
    found = view.events_by_id(result.call or "" for result in results.values())
    calls = {call.id: call for call in view.whole([*found.values()]) if not call.forgotten}
    return {
        id: (calls[result.call], result)
        for id, result in results.items()
        if result.call in calls and not result.forgotten
    }


def _citation(
    view: View,
    settings: Settings,
    state: StateNode,
    quote: Quote,
    step: tuple[Event, Event],
    paths: list[str],
) -> Citation:
    call, result = step
    output = as_text(view.payload(result))
    failed = result.error or bool(outcomes.unwrapped(result.preview).exit_code)
    rule = rule_for(call.tool or "", call.arguments, settings)
    done = operations(call, result, rule, output, failed=failed)
    readings = _readings(quote, output if quote.event == result.id else as_text(view.payload(call)))
    files = []
    for path in paths:
        own = [each for each in done if each.path == path]
        shown = [text for each in own for text in _texts(each)]
        quoted = [each for each in readings if any(has_words(text, each) for text in shown)]
        is_removed = any(each.kind == "move" and each.source == path for each in done)
        exists = False if is_removed else own[-1].kind != "delete" if own else None
        if not quoted and any(each.length is not None for each in own):
            # All of it was read and all of it is cited, so a line that is added counts too.
            shown = []
        is_sure = not rule.shell or exists is False or any(each.kind != "read" or each.lines for each in own)
        files.append(CitedFile(path, quoted[:1] or shown if exists else [], exists if is_sure else None))
    is_placed = any(file.texts and file.texts[0] in readings for file in files)
    return Citation(state, quote, result, files, readings if not result.changes and not is_placed else [])


def _texts(operation: Operation) -> Iterator[str]:
    """What it showed or wrote, as runs of lines."""
    if operation.new and operation.new.strip():
        yield operation.new
    numbered = enumerate(sorted(operation.lines.items()))
    for _, run in groupby(numbered, lambda each: each[1][0] - each[0]):
        yield "\n".join(line for _, (_, line) in run)


def _readings(quote: Quote, payload: str) -> list[str]:
    """The quote, widened to whole words, without line numbers and in each spelling."""
    if quote.text is None or quote.start is None or quote.end is None:
        return []
    text = quote.text
    if payload[quote.start : quote.end] == text:
        start, end = quote.start, quote.end
        while quote.start - start < _WORD_CHARS and is_inside_word(payload, start):
            start -= 1
        while end - quote.end < _WORD_CHARS and is_inside_word(payload, end):
            end += 1
        # The `n` of an escaped line break is no part of the word after it.
        text = payload[quote.start if payload[start - 1 : start] == "\\" else start : end]
    forms = (form for each in spellings(text) for form in (each, _LINE_NUMBER.sub("", each)))
    return [form for form in dict.fromkeys(forms) if form.strip()]
