"""The items of an Agents SDK session, exactly as they were given, in a log that only grows.

Events hold what an item says, but not its ids, its status or its encrypted reasoning. So each change is also
a note: `add` has the items, with a pointer in place of each text; `pop` and `clear` are tombstones. A text
that no event holds exactly is in a note of its own. That one names the item's events, so it is forgotten with
them, whereas `add` points by `seq`, and stays.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from graphmem.integrations.conversation import Conversation
from graphmem.messages.places import Data
from graphmem.model.ids import event_id
from graphmem.model.text import as_text, encode
from graphmem.session import binding_of
from graphmem.stores.blobs import digest_of

_BOOK = "items"
_FORGOTTEN = "[forgotten]"
# The SDK hands a tool's exception to the model as ordinary output.
_FAILED = "An error occurred while running the tool"
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def flagged(item: Any) -> Any:
    """The item as it is logged: a failure is marked, so that it does not supersede a good result."""
    failed = item.get("type") in _OUTPUTS and str(item.get("output")).startswith(_FAILED)
    return {**item, "status": "failed"} if failed else item


def unflagged(item: Any) -> Any:
    """The API has no such status for an output."""
    is_flagged = item.get("status") == "failed" and item.get("type") in _OUTPUTS
    return {name: value for name, value in item.items() if name != "status"} if is_flagged else item


class Items:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._log = conversation, binding_of(conversation.session).log
        self._lock = threading.Lock()
        self._epoch = self._read_to = 0
        self._ever: list[Data] = []
        """Those that were removed too, so that saying one of them again is logged again."""
        self._live: dict[str, Data] = {}

    def get(self, limit: int | None) -> list[Data]:
        with self._lock:
            self._catch_up()
            items = [*self._live.values()]
            return deepcopy(items if limit is None else items[-limit:] if limit > 0 else [])

    def add(self, items: Sequence[Any]) -> None:
        if not items:
            return
        copies = json.loads(json.dumps(items))
        with self._lock:
            self._catch_up()
            seqs = self._conversation.record([*self._ever, *map(flagged, copies)])[-len(copies) :]
            events = self._log.view().events_by_id(event_id(seq) for each in seqs for seq in each)
            holders = {event.sha256: event.seq for event in events.values() if not event.binary}
            pointers, redactor = [], self._log.view().redactor()
            for at, own in enumerate(seqs):
                rest = {}
                for path, text in [*_texts(copies[at], at)]:
                    _put(copies, path, None)
                    if holder := holders.get(digest_of(encode(redactor.text(text)))):
                        pointers.append([path, holder, None])
                    else:
                        rest[path] = text
                if rest:
                    note = json.dumps({"of": [*map(event_id, own)], "rest": [*rest.values()]})
                    seq, _ = self._conversation.note(_BOOK, note)
                    pointers += ([path, seq, place] for place, path in enumerate(rest))
            self._conversation.note(_BOOK, json.dumps({"add": copies, "texts": pointers}))

    def pop(self) -> Data | None:
        with self._lock:
            self._catch_up()
            while self._live:
                name, item = next(reversed(self._live.items()))
                # Of two processes that pop at once, only one logs this tombstone. The other takes the next.
                _, is_ours = self._conversation.note(_BOOK, json.dumps({"pop": name}), key=name)
                del self._live[name]
                if is_ours:
                    return deepcopy(item)
                self._catch_up()
            return None

    def clear(self) -> None:
        self._conversation.note(_BOOK, json.dumps({"clear": True}))

    def _catch_up(self) -> None:
        if (epoch := self._log.view().head().epoch) != self._epoch:
            self._epoch, self._read_to, self._ever, self._live = epoch, 0, [], {}
        notes = [(seq, json.loads(text)) for seq, text in self._conversation.notes(_BOOK, self._read_to)]
        view = self._log.view()
        pointed = {event_id(seq) for _, note in notes for _, seq, _ in note.get("texts", ())}
        events = (event for event in view.events_by_id(pointed).values() if not event.forgotten)
        texts = {event.seq: as_text(text) for event, text in view.payloads(events)}
        for seq, note in notes:
            if "add" in note:
                for path, holder, place in note["texts"]:
                    text = texts.get(holder, _FORGOTTEN)
                    in_note = place is not None and holder in texts
                    _put(note["add"], path, json.loads(text)["rest"][place] if in_note else text)
                self._ever += map(flagged, note["add"])
                self._live |= {f"{event_id(seq)}.{at}": item for at, item in enumerate(note["add"])}
            elif "pop" in note:
                self._live.pop(note["pop"], None)
            elif "clear" in note:
                self._live.clear()
            self._read_to = seq


def _texts(data: Any, *path: str | int) -> Iterator[tuple[Sequence[str | int], str]]:
    if isinstance(data, dict | list):
        for step, each in data.items() if isinstance(data, dict) else enumerate(data):
            # A reply may well be the word "user", and forgetting it must not take an item's role away.
            if step not in ("type", "role", "status", "name", "id", "call_id"):
                yield from _texts(each, *path, step)
    elif isinstance(data, str) and data:
        yield path, data


def _put(data: Any, path: Sequence[str | int], value: str | None) -> None:
    for step in path[:-1]:
        data = data[step]
    data[path[-1]] = value
