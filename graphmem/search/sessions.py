"""Search by session: each is ranked on all that it holds, and shown by its best hit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphmem.log.view import View
from graphmem.model.events import Event, SessionInfo
from graphmem.model.graph import state_text
from graphmem.model.ids import event_id
from graphmem.model.states import StateNode
from graphmem.model.text import Payload, as_text
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import PASSAGE_LENGTH, terms
from graphmem.search.candidates import Meaning
from graphmem.search.query import Query, snippet
from graphmem.search.ranking import Hit, Hits, Rerank, check_limit, checked_weights, search
from graphmem.search.scope import Scope
from graphmem.search.session_signals import WEIGHTS, Found, Matches, SessionSignals, voice_of
from graphmem.search.telling_terms import telling_terms
from graphmem.stores.protocol import Posting

_COPIES = 25
_HITS = 200
_RERANKED = 20

Why = dict[str, float]


class _Match(NamedTuple):
    """A posting, or its like for a node that was found in another way."""

    id: str
    posting: Posting
    cosine: float | None = None


def search_sessions(
    view: View,
    query: Query,
    limit: int,
    scope: Scope,
    *,
    meaning: Meaning | None = None,
    rerank: Rerank | None = None,
    weights: Mapping[str, float] | None = None,
    asker: str | None = None,
) -> Hits:
    """The `asker` is left out, with the sessions that it started or was started by."""
    check_limit(limit)
    weights = checked_weights(weights or {}, WEIGHTS)
    if not query.text or not limit:
        return Hits()
    wanted, matches = _matches(view, query, scope, meaning)
    sessions = _by_session(view, matches, asker)
    if not sessions:
        return Hits()
    signals = SessionSignals(sessions, wanted, view.seq())
    values = signals.all()
    why = {
        id: {name: points for name in values if (points := round(weights[name] * values[name][id], 6))}
        for id in sessions
    }
    newest = {id: max(found.seq for found in each.found) for id, each in sessions.items()}

    def ranked() -> list[str]:
        return sorted(why, key=lambda each: (sum(why[each].values()), newest[each]), reverse=True)

    if rerank and weights["reranker"]:
        best = {id: signals.best(id) for id in ranked()[:_RERANKED]}
        scores = rerank(query.text, [as_text(text) for _, text in _passages(view, [*best.values()])])
        worst, span = min(scores), max(scores) - min(scores)
        for id, score in zip(best, scores, strict=True):
            if score > worst:
                why[id]["reranker"] = weights["reranker"] * (score - worst) / span
    return Hits(_hits(view, query, {id: signals.best(id) for id in ranked()[:limit]}, why))


def _matches(
    view: View, query: Query, scope: Scope, meaning: Meaning | None
) -> tuple[dict[str, float], list[_Match]]:
    """The weight of each term that was looked for, and what was found."""
    wanted, some_are_common = telling_terms(view, query)
    postings = view.postings([*wanted], scope.events, _COPIES) if scope.events else []
    # Ordinary search finds what postings cannot: states, symbols, and words that are all common.
    is_ordinary = query.is_symbolic or (some_are_common and not postings)
    hits = search(view, query, _HITS, scope if is_ordinary else replace(scope, events=None))
    nearest = meaning.events(scope.events, _HITS) if meaning and scope.events else []
    nearest += meaning.states(scope.states, _HITS) if meaning and scope.states else []
    nodes = view.nodes(each.id for each in (*hits, *nearest))
    wanted = dict.fromkeys(query.terms or [query.text], 1.0) | wanted
    matches = [] if is_ordinary else [_Match(event_id(each.seq), each) for each in postings]
    for hit in hits:
        if isinstance(node := nodes.get(hit.id), Event | StateNode):
            text = state_text(node) if isinstance(node, StateNode) else hit.snippet
            held = sorted(wanted.keys() & terms(text).split()) if query.terms else [query.text]
            matches.append(_Match(hit.id, _posting(node, hit.start, hit.start + PASSAGE_LENGTH, held)))
    for id, cosine, start, end in nearest:
        if isinstance(node := nodes.get(id), Event | StateNode):
            matches.append(_Match(id, _posting(node, start, end, ()), cosine))
    return wanted, matches


def _posting(node: Event | StateNode, start: int, end: int, held: Sequence[str]) -> Posting:
    if isinstance(node, Event):
        return Posting(node.seq, node.session, node.kind, node.role, node.injected, start, end, held, 1)
    return Posting(node.seq, node.session, "state", None, False, 0, len(state_text(node)), held, 1)


def _by_session(view: View, matches: Sequence[_Match], asker: str | None) -> dict[str, Matches]:
    infos, mains = _families(view, {each.posting.session for each in matches} | ({asker} if asker else set()))
    sessions: dict[str, Matches] = defaultdict(Matches)
    for id, (seq, session, kind, role, injected, start, end, held, copies), cosine in matches:
        main = mains.get(session, session)
        voice = voice_of(kind, role, by_a_host=injected, in_a_subagent=main != session)
        sessions[main].found.append(Found(id, seq, voice, start, end, held, copies, cosine))
    for id, info in infos.items():
        sessions[mains[id]].events += info.events
    own = asker and mains.get(asker, asker)
    return {id: each for id, each in sessions.items() if each.found and id != own}


def _families(view: View, ids: Iterable[str]) -> tuple[dict[str, SessionInfo], dict[str, str]]:
    """The sessions with those that started them, and the main session that each counts for."""
    infos: dict[str, SessionInfo] = {}
    parents: dict[str, str] = {}
    unread = set(ids)
    while unread and (found := view.sessions(sorted(unread))):
        infos |= {info.id: info for info in found}
        calls = view.events_by_id(info.parent for info in found if info.parent)
        parents |= {info.id: calls[info.parent].session for info in found if info.parent in calls}
        unread = {call.session for call in calls.values()} - infos.keys()

    def main(id: str) -> str:
        seen = set()
        while id in parents and id not in seen:
            seen.add(id)
            id = parents[id]
        return id

    return infos, {id: main(id) for id in infos}


def _passages(view: View, found: Sequence[Found]) -> Iterator[tuple[Event | StateNode, Payload]]:
    nodes = view.nodes(each.id for each in found)
    payloads = view.payloads(node for node in nodes.values() if isinstance(node, Event))
    for each in found:
        if isinstance(state := nodes[each.id], StateNode):
            yield state, state_text(state)
        else:
            event, payload = next(payloads)
            yield event, without_recalled(payload)[each.start : each.end]


def _hits(view: View, query: Query, best: Mapping[str, Found], why: Mapping[str, Why]) -> Iterator[Hit]:
    ids = [each.id for each in best.values() if each.voice == "tool_result"]
    newer = {edge.target: edge.source for edge in view.edges(ids, ["SUPERSEDES"], "in", 4 * len(ids))}
    for (session, found), (node, text) in zip(best.items(), _passages(view, [*best.values()]), strict=True):
        place = query.place(text)
        line = snippet(text, place.start)
        successor = node.superseded_by if isinstance(node, StateNode) else newer.get(node.id)
        yield Hit(
            id=node.id,
            score=sum(why[session].values()),
            snippet="…" + line.removeprefix("…") if found.start else line,
            start=found.start + place.start,
            end=found.start + (place.end or len(text)),
            status=node.status if isinstance(node, StateNode) else "superseded" if successor else "current",
            superseded_by=successor,
            kind=node.kind if isinstance(node, Event) else "state",
            session=session,
            why=dict(sorted(why[session].items(), key=lambda each: -each[1])),
        )
