"""Prompts that are typed while the agent works.

One that waits for the turn's end becomes an ordinary line. One that the running turn takes leaves the
queue, and most versions then write it as an attachment. Where none follows, the queue has the only copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from graphmem.messages.content import text_of
from graphmem.messages.hosts import is_by_the_host


@dataclass(slots=True)
class _Prompt:
    line: dict[str, Any]
    text: str
    has_copy: bool = False
    taken_at: str = ""
    answered: bool = False


class PromptQueue:
    """Follows a transcript's lines, and gives the prompts that no line holds, as the lines they lack."""

    def __init__(self) -> None:
        self._waiting: list[_Prompt] = []
        self._taken: list[_Prompt] = []

    def due_before(self, record: dict[str, Any]) -> Iterator[dict[str, Any]]:
        kind, attachment, message = record["type"], record.get("attachment"), record.get("message")
        if kind == "queue-operation":
            self._operate(record)
        elif isinstance(attachment, dict) and attachment.get("type") == "queued_command":
            self._saw(attachment.get("prompt"))
        elif kind == "user" and isinstance(message, dict):
            self._saw(message.get("content"))
        elif kind == "assistant" and not record.get("isSidechain"):
            # The queue's lines are written at once, so an earlier reply may come before the attachment.
            now = text_of(record.get("timestamp"))
            yield from _lines([each for each in self._taken if each.taken_at <= now])
            self._taken = [each for each in self._taken if each.taken_at > now]
            for prompt in self._taken:
                prompt.answered = not _calls_a_tool(message)

    def due_at_end(self) -> Iterator[dict[str, Any]]:
        """While the turn goes on, an attachment may yet be written, so a prompt waits for the next import."""
        return _lines([prompt for prompt in self._taken if prompt.answered])

    def _operate(self, record: dict[str, Any]) -> None:
        operation, text = record.get("operation"), _text(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(_Prompt(record, text))
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            # Early versions do not say which prompt, and mean the oldest.
            prompt = next((each for each in self._waiting if text in ("", each.text)), None)
            if prompt is None:
                return
            self._waiting.remove(prompt)
            if operation == "remove" and record.get("reason") in (None, "absorbed_mid_turn"):
                prompt.taken_at = text_of(record.get("timestamp"))
                self._taken.append(prompt)

    def _saw(self, content: Any) -> None:
        text = _text(content)
        for prompt in (*self._taken, *self._waiting):
            if prompt.text == text and not prompt.has_copy:
                prompt.has_copy = True
                return


def _lines(prompts: list[_Prompt]) -> Iterator[dict[str, Any]]:
    for prompt in prompts:
        if prompt.text and not prompt.has_copy and not is_by_the_host(prompt.text):
            yield prompt.line | {
                "type": "user",
                "uuid": f"queued {prompt.line.get('timestamp')}",
                "message": {"content": prompt.line["content"]},
            }


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _text(content: Any) -> str:
    texts = [content] if isinstance(content, str) else [block.get("text") for block in _blocks(content)]
    return "\n".join(map(text_of, filter(None, texts))).strip()


def _calls_a_tool(message: Any) -> bool:
    blocks = _blocks(message.get("content")) if isinstance(message, dict) else []
    return any(block.get("type") == "tool_use" for block in blocks)
