"""What the adapters of agent frameworks share: logging a run, fitting it to a budget, answering the tools.

All of it waits for the store, so adapters call it on a worker thread.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphmem.context.compaction.message_list import MessageList
from graphmem.context.compaction.previews import Previewer
from graphmem.ingest.live import LiveList
from graphmem.log.isolation import IsolationScope
from graphmem.model.errors import InputError
from graphmem.model.events import HISTORY_KINDS, Draft
from graphmem.model.text import fingerprint, to_json
from graphmem.reading import MemoryView
from graphmem.rendering.budget import Counter, check_positive, too_small
from graphmem.rendering.estimate import estimate_tokens
from graphmem.rules.redaction import Redactor
from graphmem.session import Session, binding_of
from graphmem.tools.replies import Reply
from graphmem.tools.toolset import MemoryTools

Message = dict[str, Any]

_LEAST_REPLY, _MOST_REPLY = 200, 2_000
# Instructions often hold the time. Rounding their size keeps the folds, and the provider's cache, in place.
_ROUNDING = 128
_TAG = "graphmem:"


class Kept(NamedTuple):
    """A message of a list that fits."""

    at: int | None
    """Its position in the whole list. The digest's messages have none."""
    changed: Message | None
    """A preview, or a message of the digest. None if the original stands."""


class Conversation:
    def __init__(
        self, session: Session, budget: int, count_tokens: Counter | None, tools: MemoryTools | None
    ) -> None:
        if not isinstance(session, Session):
            raise InputError(f"expected a session, not {type(session).__name__}; pass memory.session(id)")
        check_positive("budget", budget)
        self.session, self.budget, self.count = session, budget, count_tokens or estimate_tokens
        reply = min(_MOST_REPLY, max(_LEAST_REPLY, budget // 4))
        self.tools = tools or MemoryTools(session, budget=reply, count_tokens=count_tokens)
        self._log, self._searcher, self._isolated, self._parent = binding_of(session)
        self._lock = threading.Lock()
        self._live = LiveList(self._log, session.id, isolated=self._isolated, parent=self._parent)
        self._transcript: MessageList | None = None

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

    def record(self, messages: Sequence[Message], *, after: int = 0) -> list[list[int]]:
        """Log what is new, as `compact` does, and give each message's events.

        A list that begins `after` an event is not taken for an earlier one that says the same.
        """
        with self._lock:
            # If the log refuses a message, or is away, the next call starts afresh.
            transcript, self._transcript = (
                self._transcript or MessageList(self._live, Previewer(len, False)),
                None,
            )
            transcript.update(list(messages), after=after)
            self._transcript = transcript
            return [turn.seqs for turn in transcript.sized]

    def fit(self, messages: Sequence[Message], instructions: str | None = None) -> list[Kept]:
        """What `compact` makes of the list, in the room that the instructions leave."""
        taken = -(-self.count(instructions) // _ROUNDING) * _ROUNDING if instructions else 0
        if taken >= self.budget:
            raise too_small(self.budget, "the instructions and a message", 2 * taken)
        # A preview keeps every key of its message, and a key without a value is not logged.
        tagged = [{**message, f"{_TAG}{at}": None} for at, message in enumerate(messages)]
        kept = []
        for message in self.session.compact(
            tagged, self.budget - taken, count_tokens=self.count, thinking="keep", cache_marks=False
        ):
            tag = next((key for key in message if key.startswith(_TAG)), None)
            at = int(tag.removeprefix(_TAG)) if tag else None
            untagged = {key: value for key, value in message.items() if key != tag}
            kept.append(Kept(at, None if at is not None and message is tagged[at] else untagged))
        return kept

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
