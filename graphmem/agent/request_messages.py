"""A session's current request as messages. They are read from the log, so a restart finds the same ones."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from uuid import uuid4

from graphmem.agent.models import Message, Turn
from graphmem.messages.markers import handle_of
from graphmem.model.events import HISTORY_KINDS, Event
from graphmem.model.text import printable
from graphmem.reading import MemoryView
from graphmem.session import Session

_EMPTY = "Your reply was empty. Call a tool, or answer."


def call_id(call: Event) -> str:
    return str(call.fields.get("call_id") or call.id)


class RequestMessages:
    """Follows the log, reading each event once."""

    def __init__(self, memory: MemoryView, session: Session, asked: Event) -> None:
        self.asked = asked
        self.calls: dict[str, Event] = {}
        """By the model's id."""
        self.results: dict[str, Event] = {}
        """By the model's id for the call."""
        self.answer: str | None = None
        """What the model said last, if that ended the request."""
        self._memory = memory
        self._session = session
        self._seq = asked.seq - 1
        self._said: list[Message] = []
        self._turns: dict[object, Message] = {}
        self._ids: dict[str | None, str] = {}
        self._native: dict[str, object] = {}

    def catch_up(self) -> None:
        for event in self._memory.events(session=self._session.id, kind=HISTORY_KINDS, first=self._seq + 1):
            self._add(event, self._text(event))
            self._seq = event.seq

    @property
    def unfinished(self) -> dict[str, Event]:
        return {id: call for id, call in self.calls.items() if id not in self.results}

    def record(self, turn: Turn) -> list[Event]:
        """Log a model's turn, and give the events of its calls."""
        session, once = self._session, {"usage": asdict(turn.usage)}
        shared = {"turn": uuid4().hex[:12]} if turn.calls else {}
        if turn.reasoning:
            session.reasoning(turn.reasoning, fields=shared)
        if not turn.calls:
            if turn.text.strip():
                session.message("assistant", turn.text, fields=once)
            else:
                session.message("user", _EMPTY, injected=True, fields=once)
            return []
        if turn.text.strip():
            session.message("assistant", turn.text, fields=shared)
        if turn.native:
            once["native"] = turn.native
        events: list[Event] = []
        for call in turn.calls:
            # Some servers number the calls of each reply from 0. The event's id then stands in.
            taken = call.id in self.calls or call.id in map(call_id, events)
            fields = shared | ({} if events else once) | ({} if taken else {"call_id": call.id})
            events.append(session.call(call.name or "?", call.arguments, fields=fields))
        return events

    def messages(self) -> list[Message]:
        """With the log's own payloads and order, by which `compact` knows that it has nothing to record."""
        # A crash can fall between a turn's words and its first call. The model then takes that turn again.
        return [message for message in self._said if message.get("tool_calls") != []]

    def for_model(self, messages: Iterable[Message]) -> Iterator[Message]:
        """As the model gets them: a result shows the id to cite, and a turn has its signatures again."""
        for message in messages:
            text = printable(message.get("content") or "")
            if result := self.results.get(message.get("tool_call_id", "")):
                label = f"[{result.id}{' error' * result.error}] "
                text = text if result.recalled and not result.error else label + text
            native = self._native.get(message["tool_calls"][0]["id"]) if message.get("tool_calls") else None
            yield message | {"content": text} | ({"native": native} if native else {})

    def _text(self, event: Event) -> str:
        if event.forgotten or event.binary:
            return handle_of("forgotten text" if event.forgotten else f"{event.size:,} bytes", event.seq)
        return str(self._memory.read(event.id))

    def _add(self, event: Event, text: str) -> None:
        self.answer = None
        if event.kind == "tool_result":
            if (id := self._ids.get(event.call)) and id not in self.results:
                self.results[id] = event
                self._said.append({"role": "tool", "tool_call_id": id, "content": text})
        elif event.kind == "tool_call":
            id = event.id if call_id(event) in self.calls else call_id(event)
            self.calls[id], self._ids[event.id], self._native[id] = event, id, event.fields.get("native")
            function = {"name": event.tool, "arguments": text}
            self._turn(event)["tool_calls"].append({"id": id, "type": "function", "function": function})
        elif event.role == "assistant" and "turn" in event.fields:
            self._turn(event)["content" if event.kind == "message" else "reasoning_content"] = text
        elif event.kind == "message" and event.role in ("user", "assistant"):
            self._said.append({"role": event.role, "content": text})
            self.answer = text if event.role == "assistant" else None

    def _turn(self, event: Event) -> Message:
        turn = event.fields.get("turn", event.id)
        if turn not in self._turns:
            self._turns[turn] = {"role": "assistant", "content": None, "tool_calls": []}
            self._said.append(self._turns[turn])
        return self._turns[turn]
