"""The context: the profile, active state, warnings, the index and the session's summary, in a budget."""

import collections
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Literal

from graphmem.context.candidates import gather
from graphmem.context.own_work import OWN_HEADINGS, own_work
from graphmem.context.pages import Chunk
from graphmem.context.profile import HEADING as PROFILE
from graphmem.context.profile import written
from graphmem.context.progress import Disclosures, Progress
from graphmem.context.relevance import Relevance
from graphmem.context.user_facts import facts_of_the_user
from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.events import Event, Request
from graphmem.model.ids import event_id, request_id, seq_of
from graphmem.model.states import StateNode
from graphmem.model.text import one_line
from graphmem.rendering import lines
from graphmem.rendering.budget import Counter, TokenBudget
from graphmem.rendering.packing import Chosen, Line, Packer
from graphmem.summary.model import Section
from graphmem.summary.writing import indented

_ACTIVE = "Active state"
_STALE = "Stale: check before relying on these"
_STATES = "Past states"
_REQUESTS = "Past requests (intent => outcome)"
_EVENTS = "Related events"
_STEPS = "Latest steps of this request"
_SECTIONS = (PROFILE, _ACTIVE, _STALE, _STATES, _REQUESTS, *OWN_HEADINGS.values(), _EVENTS, _STEPS)

_TOKENS_PER_LINE = 15
_FEWEST_READ, _MOST_READ = 50, 1_000
_PAGES_KEPT = 8
_REREAD_BYTES = 2**20
_MESSAGE_CHARS = 1_200
_MOST_MISSES = 16
_SUMMARY_SHARE = 0.35
_PROFILE_SHARE = 0.25
_FEWEST_PROMPTS = 200
_NEWEST_STEPS = 5
"""These stay in the list of steps. An older one leaves it if the summary tells of it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Listed(Line):
    kind: Literal["state", "request", "event"]
    section: str
    seq: int
    node: str
    """Its `id` too, except that an event may have several lines in the summary."""


_Layout = tuple[Sequence[tuple[str, str, str]], str]
"""The section, id and text of each entry that is shown, and the note of what is left out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """What a model should see now."""

    text: str
    tokens: int
    ids: tuple[str, ...]
    """The nodes that are shown, in the order of the text."""
    abridged: tuple[str, ...]
    """Active nodes that the budget allowed one line only."""
    left_out: tuple[str, ...]
    """Nodes that were considered and did not fit."""
    exhaustive: bool
    """False if the memory may hold older things than those that were considered."""
    _layout: _Layout = field(repr=False, compare=False, metadata={"private": True})

    def __str__(self) -> str:
        return self.text


def text_without(context: Context, id: str, *, profile: bool = True) -> str:
    """The text but for one node's entry, and perhaps the profile, or nothing if there is no more to tell."""
    shown, left_out = context._layout
    kept = [each for each in shown if each[1] != id and (profile or each[0] != PROFILE)]
    return _text((kept, left_out)) if kept or context.left_out else ""


def context(
    view: View,
    session: str,
    disclosures: Disclosures,
    *,
    budget: int = 4_000,
    count_tokens: Counter | None = None,
    isolated: bool = False,
    relevance_in: Callable[[IsolationScope], Relevance] | None = None,
) -> Context:
    """What `relevance_in` gives joins the index, and rises in it."""
    packer = Packer(TokenBudget.of(budget, count_tokens), bullet="- ", most_misses=_MOST_MISSES)
    isolation = IsolationScope.of(view, session, isolated=isolated)
    with disclosures.of(isolation) as progress:
        disclosed = dict(progress)
    limit = min(max(budget // _TOKENS_PER_LINE, _FEWEST_READ), _MOST_READ)
    relevance = relevance_in(isolation) if relevance_in else Relevance()
    found = gather(isolation, list(disclosed), relevance.scores, limit)
    opened = {node.id for node in found.active}
    pages = _last_pages(view, {id: each for id, each in disclosed.items() if id in opened})
    active = [_active(node, pages.get(node.id)) for node in found.active]
    stale = [_entry(state, _STALE) for state in found.stale]
    profile = _profile(isolation, relevance, max(limit, _FEWEST_PROMPTS), opened)
    packer.add(profile, _PROFILE_SHARE)
    leading = [entry for entry in profile if entry.id in packer.chosen]
    in_profile = {entry.node for entry in profile if entry.kind == "state"}
    indexed = [node for node in found.index if node.id not in in_profile]
    index = [_indexed(node, relevance.snippets.get(node.id)) for node in indexed]
    longer = _at_length(view, found.steps, min(budget // 3, _MESSAGE_CHARS))
    steps = [replace(_entry(event, _STEPS), longer=longer.get(event.id, ())) for event in found.steps]
    listed = [*leading, *active, *index, *steps[:_NEWEST_STEPS]]
    told, untold = _summary(isolation, listed, limit, TokenBudget.of(budget, count_tokens))
    in_summary = {entry.node for entry in told}
    steps[_NEWEST_STEPS:] = (entry for entry in steps[_NEWEST_STEPS:] if entry.node not in in_summary)
    for at, node in enumerate(indexed):
        if isinstance(node, Request) and (asked := event_id(node.seq)) in in_summary:
            index[at] = _entry(replace(node, intent=f"see {asked}"))
    # Each section has a share first, so that none starves the others. Then the rest goes in the same order.
    packer.add(active, 0.4)
    packer.add(stale, 0.2)
    packer.lengthen(active, 0.35)
    packer.add(index, 0.2)
    packer.add(told, _SUMMARY_SHARE)
    packer.add(active)
    packer.add(stale)
    packer.lengthen(active)
    packer.add(steps, 0.1)
    packer.lengthen(steps, 0.2)
    packer.add(profile, _PROFILE_SHARE)
    packer.add(index)
    packer.add(steps)
    packer.add(profile)
    entries = sorted(
        [*profile, *active, *stale, *index, *told, *untold, *steps],
        key=lambda each: (_SECTIONS.index(each.section), each.seq, each.node),
    )
    lay_out = partial(_lay_out, entries, isolation.request, found.exhaustive)
    chosen, text, tokens = packer.finish(lambda chosen: _text(lay_out(chosen)))
    return Context(
        text=text,
        tokens=tokens,
        ids=tuple(dict.fromkeys(entry.node for entry in entries if entry.id in chosen)),
        abridged=tuple(entry.id for entry in active if entry.longer and chosen.get(entry.id) == entry.short),
        left_out=tuple(_left_out(entries, chosen)),
        exhaustive=found.exhaustive,
        _layout=lay_out(chosen),
    )


def _profile(isolation: IsolationScope, relevance: Relevance, limit: int, active: set[str]) -> list[_Listed]:
    """Without what is active, or is said in the present request, as those have sections of their own."""
    return [
        _Listed(
            f"profile {at}",
            written(fact),
            kind="state" if fact.state else "event",
            section=PROFILE,
            seq=fact.place,
            node=fact.line.id,
        )
        for at, fact in enumerate(facts_of_the_user(isolation, limit, relevance))
        if fact.line.id not in active
        and (fact.state or request_id(seq_of(fact.line.id)) != isolation.request)
    ]


def _summary(
    isolation: IsolationScope, listed: Sequence[_Listed], limit: int, budget: TokenBudget
) -> tuple[list[_Listed], list[_Listed]]:
    """The lines of the session's summary, and an entry for each event that it had no tokens for."""
    said: dict[str, str] = collections.defaultdict(str)
    for each in listed:
        said[each.node] += next(iter(each.longer), each.short)
    summary, considered = own_work(isolation, said, limit, budget.share(_SUMMARY_SHARE, ""))

    def entry(key: str, text: str, id: str, section: Section) -> _Listed:
        return _Listed(key, text, kind="event", section=OWN_HEADINGS[section], seq=seq_of(id), node=id)

    told = [
        entry(f"{section} {at}", f"{line.id} {indented(line.text)}", line.id, section)
        for section in OWN_HEADINGS
        for at, line in enumerate(getattr(summary, section))
    ]
    return told, [entry(f"untold {id}", "", id, "findings") for id in considered]


def _entry(node: StateNode | Request | Event, section: str | None = None, full: str | None = None) -> _Listed:
    line = lines.line(node)
    short, longer = (f"{line} [cut]", [full]) if full and full != line else (line, [])
    listed = partial(_Listed, node.id, short, longer, seq=node.seq, node=node.id)
    if isinstance(node, StateNode):
        return listed(kind="state", section=section or _STATES)
    if isinstance(node, Request):
        return listed(kind="request", section=section or _REQUESTS)
    return listed(kind="event", section=section or _EVENTS)


def _indexed(node: StateNode | Request | Event, snippet: str | None) -> _Listed:
    if snippet and isinstance(node, Event):
        return replace(_entry(node), short=f"{node.id} {lines.speaker(node)}: {snippet}")
    return _entry(node)


def _active(node: StateNode | Request | Event, page: str | None) -> _Listed:
    details = [page] if page else []
    if isinstance(node, StateNode):
        return _entry(node, _ACTIVE, lines.state_in_full(node) + lines.nested("", *details))
    if isinstance(node, Event) and page:
        return _entry(node, _ACTIVE, lines.nested(f"{node.id} ({lines.event_title(node)})", page))
    return _entry(node, _ACTIVE)


def _at_length(view: View, steps: Sequence[Event], width: int) -> dict[str, list[str]]:
    """Longer lines for what was asked and for the newest step, if they are messages that a preview cuts."""
    if width <= lines.LINE_CHARS:
        return {}
    cut = [
        event
        for event in steps[:2]
        if event.kind == "message" and event.preview.endswith("…") and event.size <= _REREAD_BYTES
    ]
    return {
        event.id: [f"{event.id} {lines.speaker(event)}: {one_line(payload, width)}"]
        for event, payload in view.payloads(cut)
    }


def _last_pages(view: View, disclosed: Mapping[str, Progress]) -> dict[str, str]:
    """The raw output last disclosed of each node. It is read again, as it may have been forgotten."""
    spans = dict([(id, each.span) for id, each in disclosed.items() if each.span][-_PAGES_KEPT:])
    events = view.events_by_id(id for id, _, _ in spans.values())
    small = (event for event in events.values() if event.size <= _REREAD_BYTES and not event.forgotten)
    payloads = {event.id: payload for event, payload in view.payloads(small)}
    pages = {}
    for id, (source, start, end) in spans.items():
        if source in payloads:
            pages[id] = Chunk(payloads[source], events[source]).show(start, end)
        elif source in events and not events[source].forgotten:
            last = disclosed[id]
            pages[id] = f"{source} was read up to {end}, at level={last.level}, page={last.page}"
    return pages


def _lay_out(entries: Sequence[_Listed], request: str | None, exhaustive: bool, chosen: Chosen) -> _Layout:
    shown = [(entry.section, entry.node, chosen[entry.id]) for entry in entries if entry.id in chosen]
    missing = collections.Counter(_left_out(entries, chosen).values())
    if exhaustive and not missing:
        return shown, ""
    counts = [lines.counted(number, kind) for kind, number in sorted(missing.items(), reverse=True)]
    steps = f"; disclose({lines.literal(request)}) lists this request" if request else ""
    what = ", ".join(counts + ["anything older"] * (not exhaustive))
    return shown, f"Left out: {what}. Use search or grep{steps}."


def _left_out(entries: Sequence[_Listed], chosen: Chosen) -> dict[str, str]:
    """The kind of each node that has no line."""
    shown = {entry.node for entry in entries if entry.id in chosen}
    return {entry.node: entry.kind for entry in entries if entry.node not in shown}


def _text(layout: _Layout) -> str:
    shown, left_out = layout
    parts = ["# Memory: disclose(id) shows more of any id"] if shown else []
    for section, entries in groupby(shown, itemgetter(0)):
        parts += [f"## {section}", *(f"- {text}" for _, _, text in entries)]
    return "\n".join(filter(None, [*parts, left_out])) or "Nothing to recall yet."
