"""A run that comes with its own keys, from a file or from hooks: paired, then matched against the log."""

from dataclasses import replace
from typing import NamedTuple

from graphmem.ingest.duplicates import Matcher
from graphmem.ingest.index import CALL_ID_FIELD, HOOK_FIELD
from graphmem.ingest.pairing import Item, Pairing
from graphmem.messages.model import Part
from graphmem.model.events import Draft


class Ingested(NamedTuple):
    draft: Draft
    is_logged: bool


class Ingester:
    """Takes one run's parts in order. With no `matcher`, duplicates are found by their keys alone."""

    def __init__(self, matcher: Matcher | None) -> None:
        self._matcher, self._pairing = matcher, Pairing()
        self._drafts: dict[Item, Draft] = {}
        self._last: Part | None = None
        self._message = 0

    @property
    def unanswered(self) -> int:
        return len(self._pairing.unanswered)

    def add(self, part: Part, draft: Draft) -> list[Ingested]:
        """What is settled now. The rest follows later, or from `finish`."""
        self._message += not _are_made_together(self._last, part)
        self._last = part
        item = Item(part, self._message, draft.key)
        self._drafts[item] = draft
        return [*map(self._settle, self._pairing.add(item))]

    def finish(self) -> list[Ingested]:
        return [*map(self._settle, self._pairing.finish())]

    def _settle(self, item: Item) -> Ingested:
        draft, part = self._drafts.pop(item), item.part
        if self._matcher:
            self._matcher.match(item)
        draft.key, draft.call = item.key, item.call.key if item.call else None
        if part.kind == "tool_call":
            # A transcript's key is made of the id. Other calls need it to be told from equal ones.
            if part.call_id and (HOOK_FIELD in draft.fields or not part.identity):
                draft.fields = draft.fields | {CALL_ID_FIELD: part.call_id}
            # It may never be answered.
            item.part = replace(part, payload="", fields={})
        return Ingested(draft, bool(item.seq))


def _are_made_together(before: Part | None, part: Part) -> bool:
    """Whether these are calls of one message. A file's parts come in a stream, but know their places."""
    if not (before and before.kind == part.kind == "tool_call"):
        return False
    if not (before.places and part.places):
        return True
    one, other = ([step for step in each.places[0].path if isinstance(step, int)] for each in (before, part))
    return one < other
