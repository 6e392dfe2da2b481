"""A few memories from other sessions that bear on a prompt. Nobody asked, so in doubt it is silent."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter, happened_after
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import as_text, one_line
from graphmem.rendering import lines
from graphmem.rendering.budget import TokenBudget
from graphmem.rules.disk_reads import is_disk_read, verdicts_of
from graphmem.rules.recall import as_data, without_recalled
from graphmem.rules.sentences import sentences, worth
from graphmem.rules.terms import rarity, terms
from graphmem.search.hybrid import Searcher
from graphmem.search.query import Query
from graphmem.search.scope import Scope
from graphmem.summary.ended import citing_states, has_ended, overlaps, present_of
from graphmem.summary.excerpts import of_main_sessions
from graphmem.summary.writing import day

HEADING = "## From other sessions, perhaps relevant, perhaps out of date"

_TOKENS = 300
_PROMPT_CHARS, _LINE_CHARS, _LONGEST_BYTES = 1_000, 300, 50_000
_HITS, _MOST, _RESULTS = 30, 3, 20
_FEWEST_SHARED = 3
_LEAST_SHARE = 0.5
_ENOUGH_RARE_WORDS = 5
"""A long prompt needs no more in common with a memory than this many words that occur once."""
_LEAST_RARE_WORDS = 1.25
"""And a short one no less than this, or "commit and open a PR" would recall each time that was done."""
_REPEAT = 0.8
_NO_TOPIC = re.compile(r"https?://\S+")
_UNDER_WAY = re.compile(r"\W*I(?:['’]m| am) \w+ing\b")


class _Memory(NamedTuple):
    share: float
    id: str
    text: str
    line: str


def relevant_memories(
    searcher: Searcher, isolation: IsolationScope, prompt: str, budget: TokenBudget | None = None
) -> str:
    """Marked as recalled data, or empty if nothing is worth showing."""
    budget = (budget or TokenBudget(_TOKENS)).after(as_data(""))
    text = relevant_section(searcher, isolation, prompt, budget)
    return as_data(text) if text else ""


def relevant_section(
    searcher: Searcher,
    isolation: IsolationScope,
    prompt: str,
    budget: TokenBudget,
    shown: Collection[str] = (),
) -> str:
    """`shown` are the texts that the model has already."""
    budget, kept, ids = budget.after(f"{HEADING}\n"), list[str](), set[str]()
    seen = [Query(text) for text in shown]
    for each in sorted(_candidates(searcher, isolation, prompt), key=lambda each: -each.share):
        if len(kept) == _MOST:
            break
        is_new = each.id not in ids and all(other.coverage(each.text) < _REPEAT for other in seen)
        if is_new and budget.take(line := f"- {each.line}{_warning(isolation.view, each.id)}"):
            kept.append(line)
            ids.add(each.id)
            seen.append(Query(each.text))
    return "\n".join([HEADING, *kept]) if kept else ""


def _warning(view: View, id: str) -> str:
    """For a reply, if the log shows that something which its turn read or changed is now otherwise."""
    reply = view.get(id)
    if not (isinstance(reply, Event) and reply.role == "assistant" and reply.request):
        return ""
    first = int(reply.request.removeprefix("req"))
    where = EventFilter(session=reply.session, kinds=["tool_result"], first=first, last=reply.seq)
    results = view.select(where, _RESULTS, newest_first=True)
    seen = {each.topic: each.sha256 for each in reversed(results) if each.topic and each.reads}
    keys = sorted({key for each in results for key in (*each.reads, *each.changes)})
    changes = (
        each
        for key, events in view.touching(keys).items()
        for each in events
        if happened_after(each, reply)
        if key in each.changes
        or seen.get(each.topic or "", each.sha256) != each.sha256
        or (is_disk_read(each) and "gone" in verdicts_of(each).values())
    )
    latest = max(changes, key=lambda each: each.seq, default=None)
    return f" [MAY BE STALE: its source has changed since, see {latest.id}]" if latest else ""


def _candidates(searcher: Searcher, isolation: IsolationScope, prompt: str) -> Iterator[_Memory]:
    """A search always has a best hit, so each is judged by its share of the prompt's rare words."""
    words = _NO_TOPIC.sub("", as_text(without_recalled(prompt))).strip()
    view, query = isolation.view, Query(words[:_PROMPT_CHARS])
    if isolation.isolated or len(query.terms) < _FEWEST_SHARED:
        return
    messages = view.bound(EventFilter(kinds=["message"]))
    hits = searcher.search(view, query, _HITS, Scope(messages, StateFilter(statuses=["current"])))
    nodes = view.nodes(hit.id for hit in hits if hit.session != isolation.session).values()
    if not nodes:
        return
    counts = view.match_events(query.terms, messages, 1)
    # The prompt may be logged already, and in a small memory it alone would make its words common.
    own = view.events_by_id(hit.id for hit in hits if hit.session == isolation.session).values()
    itself = any(not _adds_to(query, event.preview) for event in own)
    total = max(counts.total - itself, 1)
    weights = {term: rarity(max(counts.frequencies.get(term, 0) - itself, 1), total) for term in query.terms}
    rarest = rarity(1, total)
    enough = max(
        min(_LEAST_SHARE * sum(weights.values()), _ENOUGH_RARE_WORDS * rarest), _LEAST_RARE_WORDS * rarest
    )
    now = present_of(view)
    states = isolation.visible(n for n in nodes if isinstance(n, StateNode) and not has_ended(n, now))
    events = of_main_sessions(isolation, [node for node in nodes if isinstance(node, Event)])
    texts = [(each.id, each.summary, lines.state_line(each)) for each in states]
    for id, text, line in (*texts, *_sentences(view, events)):
        if (share := _weight(text, weights) / enough) >= 1 and _adds_to(query, text):
            yield _Memory(share, id, text, line)


def _sentences(view: View, events: list[Event]) -> Iterator[tuple[str, str, str]]:
    """Without those on which a state rested that no longer holds."""
    said = [
        each
        for each in events
        if each.role in ("user", "assistant") and not (each.injected or each.binary)
        if each.size <= _LONGEST_BYTES
    ]
    citing, now = citing_states(view, said), present_of(view)
    for event, payload in view.payloads(said):
        ended = [
            quote
            for state in citing.get(event.id, ())
            if has_ended(state, now)
            for quote in state.cites
            if quote.event == event.id
        ]
        head = " ".join(filter(None, [event.id, day(event.at) if event.at else "", lines.speaker(event)]))
        for each in sentences(as_text(without_recalled(payload))):
            is_ended = any(overlaps(quote, each.start, each.end) for quote in ended)
            if not (each.is_code or is_ended or _UNDER_WAY.match(each.text)) and worth(each.text) >= 1:
                text = one_line(each.text, _LINE_CHARS)
                yield event.id, text, f"{head}: {text}"


def _weight(text: str, weights: Mapping[str, float]) -> float:
    shared = weights.keys() & terms(text).split()
    return sum(weights[term] for term in shared) if len(shared) >= _FEWEST_SHARED else 0


def _adds_to(query: Query, text: str) -> bool:
    """The same words said before tell the model nothing."""
    return Query(text).coverage(query.text) < _REPEAT
