"""A message that both a hook and a transcript tell of. A hook gets no id for it, so its words must do."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import chain, takewhile

from graphmem.log.view import View
from graphmem.model.events import Draft, Event, EventFilter
from graphmem.model.text import Payload
from graphmem.rules.tombstones import MARK, mark_of

HOOK_FIELD = "hook"
"""True in the fields of every event that a hook recorded."""

_PAGE = 32


class DuplicateMessages:
    """Pairs a transcript's messages, in order, with those that hooks recorded in its session."""

    def __init__(self, view: View, session: str) -> None:
        messages = list(view.events(_messages_of(session)))
        self._imported = {event.key for event in messages}
        self._unpaired: dict[str, deque[str]] = defaultdict(deque)
        for event, payload in view.payloads(filter(_is_hooked, messages)):
            self._unpaired[_words(event, payload)].append(event.key)

    def matched(self, draft: Draft) -> Draft:
        """The draft, under its twin's key if it has one."""
        if draft.kind != "message" or not self._unpaired or draft.key in self._imported:
            return draft
        keys = self._unpaired.get(_words(draft, draft.payload))
        return replace(draft, key=keys.popleft()) if keys else draft


def was_imported(view: View, message: Draft) -> bool:
    """Whether an import got to a hook's message first.

    Once hooks have recorded a prompt or a resumption, what was imported before it is past, and the same
    words are said anew.
    """
    newest = chain.from_iterable(view.pages(_messages_of(message.session), newest_first=True, size=_PAGE))
    since = takewhile(lambda event: not _is_hooked(event) or event.role == "assistant", newest)
    imported = (event for event in since if event.role == message.role and not _is_hooked(event))
    words = _words(message, message.payload)
    return any(_words(event, payload) == words for event, payload in view.payloads(imported))


def _messages_of(session: str) -> EventFilter:
    return EventFilter(session=session, kinds=["message"])


def _is_hooked(event: Event) -> bool:
    return event.fields.get(HOOK_FIELD) is True


def _words(said: Draft | Event, payload: Payload) -> str:
    if said.forgotten:
        return str(said.fields.get(MARK))
    return mark_of(said.session, said.kind, said.role, payload)
