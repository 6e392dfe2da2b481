"""What the adapters of agent frameworks share: logging a run, fitting it to a budget, answering the tools.

All of it waits for the store, so adapters call it on a worker thread.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from graphmem.context.compaction.compactor import Options
from graphmem.ingest.live import LiveList
from graphmem.log.isolation import IsolationScope
from graphmem.messages.dialects import comparable, read_live
from graphmem.messages.markers import read_marker
from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.events import HISTORY_KINDS, Draft
from graphmem.model.text import as_text, fingerprint, to_json
from graphmem.reading import MemoryView
from graphmem.rendering.budget import too_small
from graphmem.rendering.estimate import estimate_tokens
from graphmem.rules.redaction import Redactor
from graphmem.session import Session, binding_of
from graphmem.tools.replies import Reply
from graphmem.tools.toolset import MemoryTools

_LEAST_REPLY, _MOST_REPLY = 200, 2_000
# Instructions often hold the time. Rounding their size keeps the folds, and the provider's cache, in place.
_ROUNDING = 128


class Conversation:
    def __init__(self, session: Session, options: Options, tools: MemoryTools | None) -> None:
        if not isinstance(session, Session):
            raise InputError(f"expected a session, not {type(session).__name__}; pass memory.session(id)")
        self.session, self._options = session, options
        self.budget, self.count = options.budget, options.count_tokens or estimate_tokens
        reply = min(_MOST_REPLY, max(_LEAST_REPLY, self.budget // 4))
        self.tools = tools or MemoryTools(session, budget=reply, count_tokens=options.count_tokens)
        self._log, self._searcher, self._isolated, self._parent = binding_of(session)
        self._lock = threading.Lock()
        self._live = LiveList(self._log, session.id, isolated=self._isolated, parent=self._parent)
        self._seen: list[Any] = []
        self._parts: list[list[Part]] = []

    @property
    def memory(self) -> MemoryView:
        return MemoryView(self._log.view(), self._searcher)

    def redactor(self) -> Redactor:
        return self._log.view().redactor()

    def is_isolated(self) -> bool:
        return IsolationScope.of(self._log.view(), self.session.id, isolated=self._isolated).isolated

    def end(self) -> int:
        """The `seq` of the last thing said in the session, or 0."""
        last = self.memory.events(session=self.session.id, kind=HISTORY_KINDS, newest_first=True, limit=1)
        return next((event.seq for event in last), 0)

    def record(self, messages: Sequence[Any], *, after: int = 0) -> list[list[int]]:
        """Log what is new, as `compact` does, and give each message's events.

        A list that begins `after` an event is not taken for an earlier one that says the same.
        """
        given = [*map(comparable, messages)]
        with self._lock:
            pairs = enumerate(zip(given, self._seen, strict=False))
            same = next((at for at, (now, then) in pairs if now != then), min(len(given), len(self._seen)))
            new = deepcopy(given[same:])
            self._parts[same:] = [read_live(each).parts for each in new]
            self._seen[same:] = new
            self._live.update(self._parts, same, after=after)
            return [each.seqs for each in self._live.messages]

    def fit(
        self,
        messages: Sequence[Any],
        instructions: str | None = None,
        *,
        mark: bool | None = None,
        can_save: bool = True,
    ) -> list[Any]:
        """What `compact` makes of the list, in the room that the instructions leave.

        `mark` is whether the model takes a cache breakpoint on the digest, if the adapter knows. A
        framework's list does not show that. `can_save` is false if the model was not given `memory_update`.
        """
        taken = -(-self.count(instructions) // _ROUNDING) * _ROUNDING if instructions else 0
        if taken >= self.budget:
            raise too_small(self.budget, "the instructions and a message", 2 * taken)
        marks = self._options.cache_marks
        fitted = self.session.compact(
            messages,
            self.budget - taken,
            count_tokens=self.count,
            thinking=self._options.thinking,
            cache_marks=marks and mark is not False,
            recall=self._options.recall,
            warn=can_save and "memory_update" in self.tools,
        )
        return _with_breakpoint(fitted) if marks and mark else fitted

    def answer(self, tool: str, arguments: Mapping[str, Any] | str, call_id: str | None) -> Reply:
        # Some servers number their calls afresh in each reply, so the id alone does not mark a retry.
        key = fingerprint(call_id, self.redactor().text(to_json(arguments))) if call_id else None
        return self.tools.call(tool, arguments, key=key)

    def note(self, book: str, text: str, key: str | None = None) -> tuple[int, bool]:
        """Log an adapter's bookkeeping beside the session, out of every search.

        Gives its `seq`, and whether it is new, which it is unless `key` was used.
        """
        draft = Draft(
            session=self._book(book),
            kind="message",
            payload=text,
            role="system",
            injected=True,
            recalled=True,
            isolated=True,
        )
        if key is not None:
            draft.key = fingerprint(draft.session, key)
        [(event, is_new)] = self._log.append([draft])
        return event.seq, is_new

    def notes(self, book: str, after: int = 0) -> Iterator[tuple[int, str]]:
        """Each note with its `seq`, oldest first."""
        events = self.memory.events(session=self._book(book), first=after + 1)
        for event, text in self._log.view().payloads(each for each in events if not each.forgotten):
            yield event.seq, str(text)

    def _book(self, name: str) -> str:
        return f"{self.session.id}:{name}"


def _with_breakpoint(messages: list[Any]) -> list[Any]:
    """On the last digest, unless `compact` has put one there beside the caller's own."""
    for at in reversed(range(len(messages))):
        message = read_live(messages[at])
        dialect, is_said = message.dialect, message.role == "user" and len(message.parts) == 1
        if is_said and read_marker(text := as_text(message.parts[0].payload)):
            if not dialect.breakpoints(message.data):
                marked = dialect.with_breakpoint(dialect.write("user", text), [{}])
                messages[at] = dialect.restore(marked, messages[at])
            break
    return messages
