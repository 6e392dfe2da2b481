"""The lists at the side of the page, one page of each at a time."""

from dataclasses import replace
from itertools import groupby

from graphmem.evidence.audit import audit
from graphmem.log.selection import Filters, Selection, names
from graphmem.model.events import EventFilter
from graphmem.model.ids import entity_id, label_of, seq_of
from graphmem.model.states import STATUSES, StateFilter
from graphmem.view.cards import cards, session_card
from graphmem.view.snapshot import PAGE, Count, Data, Snapshot, page

_CALLS_AUDITED = 600
_SIMILAR = 3
_HITS = 30
_MATCHES = 300
_SCAN_SECONDS = 5


def steps(
    snapshot: Snapshot,
    session: str | None = None,
    kind: str | None = None,
    tool: str | None = None,
    first: Count | None = None,
    last: Count | None = None,
) -> Data:
    """In log order: those from `first` on, or else those up to `last` or the end."""
    view = snapshot.view
    where = Selection.of(Filters(session=session, kind=kind, tool=tool)).where
    window = replace(where, first=first or 1, last=last)
    found = view.select(window, PAGE + 1, newest_first=first is None)
    events, more = sorted(found[:PAGE], key=lambda event: event.seq), len(found) > PAGE
    if first is None:
        return page(
            cards(view, events), previous={"first": None, "last": events[0].seq - 1} if more else None
        )
    earlier = view.select(replace(where, last=first - 1), 1, newest_first=True)
    return page(
        cards(view, events),
        previous={"first": None, "last": first - 1} if earlier else None,
        next={"first": events[-1].seq + 1} if more else None,
    )


def requests(snapshot: Snapshot, session: str | None = None, last: Count | None = None) -> Data:
    """In log order, up to `last` or the end."""
    found = snapshot.view.requests(PAGE + 1, session=session, last=last)
    previous = {"last": found[PAGE].seq} if len(found) > PAGE else None
    return page(cards(snapshot.view, reversed(found[:PAGE])), previous=previous)


def sessions(snapshot: Snapshot, offset: Count = 0) -> Data:
    """Newest first."""
    last = snapshot.view.seq()
    # The past replays each session that it describes, so it is asked about one page of them only.
    ids = [
        each.id for each in reversed(snapshot.view.present().sessions()) if each.events and each.seq <= last
    ]
    shown = snapshot.view.sessions(ids[offset : offset + PAGE])
    return page([*map(session_card, reversed(shown))], next=_after(offset, PAGE, len(ids)))


def states(
    snapshot: Snapshot, session: str | None = None, status: str | None = None, offset: Count = 0
) -> Data:
    """Newest first."""
    where = StateFilter(session=session, statuses=names("status", status, STATUSES))
    found = snapshot.view.states(where, offset + PAGE + 1, newest_first=True)
    return page(cards(snapshot.view, found[offset : offset + PAGE]), next=_after(offset, PAGE, len(found)))


def findings(
    snapshot: Snapshot, session: str | None = None, tool: str | None = None, last: Count | None = None
) -> Data:
    """The calls with findings among the latest few hundred up to `last`, newest first."""
    view = snapshot.view
    where = Selection.of(Filters(session=session, kind="tool_call", tool=tool, last=last)).where
    calls = view.select(where, _CALLS_AUDITED + 1, newest_first=True)
    seqs = [call.seq for call in calls[:_CALLS_AUDITED]]
    ids = {each.id for each in audit(view, Selection(EventFilter(seqs=seqs), {}), limit=None)}
    flagged = [call for call in calls if call.id in ids]
    unseen = flagged[PAGE:] + calls[_CALLS_AUDITED:]
    return page(cards(view, flagged[:PAGE]), next={"last": unseen[0].seq} if unseen else None)


def search(
    snapshot: Snapshot,
    q: str,
    session: str | None = None,
    kind: str | None = None,
    tool: str | None = None,
    offset: Count = 0,
) -> Data:
    """Best first, after the node or the entity whose very name was given.

    A hit is followed by the first of its near-duplicates.
    """
    hits = snapshot.memory.search(q, offset + _HITS + 1, session=session, kind=kind, tool=tool)
    shown = {hit.id: hit for hit in hits[offset : offset + _HITS]}
    ids = [id for hit in shown.values() for id in (hit.id, *hit.similar[:_SIMILAR])]
    items = cards(snapshot.view, snapshot.view.nodes(ids).values())
    for item in items:
        if hit := shown.get(item["id"]):
            item |= {"snippet": hit.snippet, "span": None if hit.kind == "state" else [hit.start, hit.end]}
    named = snapshot.view.nodes(id for id in (q, entity_id(q)) if label_of(id) != "Request")
    items = cards(snapshot.view, () if offset else named.values()) + [
        i for i in items if i["id"] not in named
    ]
    return page(items, next=_after(offset, _HITS, len(hits)), notices=hits.notices)


def grep(
    snapshot: Snapshot,
    q: str,
    session: str | None = None,
    kind: str | None = None,
    tool: str | None = None,
    first: Count | None = None,
) -> Data:
    """The first match in each event, in log order."""
    filters = Filters(session=session, kind=kind, tool=tool, first=first)
    matches = snapshot.memory.grep(q, limit=_MATCHES, timeout=_SCAN_SECONDS, **filters)
    firsts = [next(group) for _, group in groupby(matches, key=lambda match: match.id)]
    shown = {match.id: match for match in firsts[:PAGE]}
    items = cards(snapshot.view, snapshot.view.nodes(shown).values())
    for item in items:
        match = shown[item["id"]]
        lead = max(match.column - 30, 0)
        item |= {"snippet": "…" * bool(lead) + match.line[lead:], "span": [match.start, match.end]}
        item["match"] = match.line[match.column : match.column + len(match.text)]
    resume = None
    if len(firsts) > PAGE:
        resume = seq_of(firsts[PAGE].id)
    elif matches.partial:
        resume = max(matches.partial.first, items[-1]["seq"] + 1 if items else 0)
    return page(items, next={"first": resume} if resume else None)


def _after(offset: int, size: int, total: int) -> Data | None:
    return {"offset": offset + size} if total > offset + size else None
