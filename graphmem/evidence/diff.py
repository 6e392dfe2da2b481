"""Comparing two results, two states or two moments."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from graphmem.evidence import unified
from graphmem.evidence.period import Period, period
from graphmem.log.past import Moment
from graphmem.log.view import View
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event
from graphmem.model.graph import state_text
from graphmem.model.ids import label_of
from graphmem.model.states import StateNode
from graphmem.model.text import Payload, check_nesting, decode, encode, printable, to_time


@dataclass(frozen=True, slots=True, kw_only=True)
class Diff:
    before: str
    after: str
    compared_as: Literal["text", "json", "bytes"]
    equal: bool
    text: str
    """A unified diff, or nothing if they are equal."""
    truncated: bool


def diff(view: View, a: Moment, b: Moment | None, *, limit: int) -> Diff | Period:
    if not 2 <= limit <= 2**31:
        raise InputError(f"limit must be from 2 to {2**31:,}, not {limit}")
    first, second = _node(view, a), None if b is None else _node(view, b)
    if first and b is None:
        edges = view.edges([first.id], ["SUPERSEDES"], "out", 1)
        if not edges:
            raise InputError(f"{first.id} superseded nothing; give a second id to compare it with")
        first, second = _node(view, edges[0].target), first
    if first and second:
        return _compare(view, first, second, limit)
    if isinstance(first, StateNode) or isinstance(second, StateNode):
        raise InputError("a state cannot be compared with a moment; give two ids, or two steps or times")
    return period(view, a, view.seq() if b is None else b, limit)


def _node(view: View, given: Moment) -> Event | StateNode | None:
    """None for a step or a time."""
    if not isinstance(given, str):
        return None
    node = view.get(given) if label_of(given) == "Event" else view.nodes([given]).get(given)
    if isinstance(node, Event | StateNode):
        return node
    try:
        to_time(given)
    except InputError:
        raise NotFoundError(
            f"{given!r} is not an event or a state in namespace {view.namespace!r}, "
            "nor a time such as 2025-03-01T14:30:00Z"
        ) from None
    return None


def _compare(view: View, first: Event | StateNode, second: Event | StateNode, limit: int) -> Diff:
    old, new = (view.payload(n) if isinstance(n, Event) else state_text(n) for n in (first, second))
    kind, (lines, truncated) = _lines(old, new, limit)
    text = "".join(f"{line}\n" for line in (f"--- {first.id}", f"+++ {second.id}", *lines)) if lines else ""
    return Diff(
        before=first.id,
        after=second.id,
        compared_as=kind,
        equal=not lines,
        text=printable(text.replace("\r", "␍")),
        truncated=truncated,
    )


def _lines(old: Payload, new: Payload, limit: int) -> tuple[Literal["text", "json", "bytes"], unified.Lines]:
    try:
        before, after = (each if isinstance(each, str) else decode(each) for each in (old, new))
    except UnicodeDecodeError:
        one, other = encode(old), encode(new)
        sizes = [f"-{len(one):,} bytes", f"+{len(other):,} bytes, which differ"]
        return "bytes", unified.Lines([] if one == other else sizes, False)
    try:
        data = _data(before), _data(after)
    except (ValueError, RecursionError):
        return "text", unified.of_text(before, after, limit)
    return "json", unified.of_data(*data, limit)


def _data(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        raise ValueError("neither an object nor a list")
    data = json.loads(text)
    check_nesting(data, text)
    return data
