"""An AutoGen model context that logs each message, and gives the model a list within the budget."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from autogen_core import FunctionCall, Image
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResultMessage,
    LLMMessage,
    SystemMessage,
    UserMessage,
)

from graphmem.integrations.conversation import Conversation, Message

SOURCE = "memory"


class FoldingContext(ChatCompletionContext):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._conversation = conversation
        self._after: int | None = None
        """The last event before these messages, or 0 if they were loaded and may be anywhere in the log."""

    async def add_message(self, message: LLMMessage) -> None:
        await super().add_message(message)
        await asyncio.to_thread(self._record, [*self._messages])

    async def get_messages(self) -> list[LLMMessage]:
        return await asyncio.to_thread(self._fit, [*self._messages])

    async def clear(self) -> None:
        await super().clear()
        self._after = None

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await super().load_state(state)
        self._after = 0 if self._messages else None

    def _record(self, messages: Sequence[LLMMessage]) -> None:
        if self._after is None:
            self._after = self._conversation.end()
        self._conversation.record([*map(plain, messages)], after=self._after)

    def _fit(self, messages: Sequence[LLMMessage]) -> list[LLMMessage]:
        fitted: list[LLMMessage] = []
        for at, changed in self._conversation.fit([*map(plain, messages)]):
            if at is not None:
                fitted.append(_cut(messages[at], changed) if changed else messages[at])
            elif changed:
                kind = AssistantMessage if changed["role"] == "assistant" else UserMessage
                fitted.append(kind(content=changed["content"], source=SOURCE))
        return fitted


def plain(message: LLMMessage) -> Message:
    """As `compact` reads it: OpenAI chat, but Anthropic for results, which come several to a message."""
    if isinstance(message, FunctionExecutionResultMessage):
        results = [
            {"type": "tool_result", "tool_use_id": r.call_id, "content": r.content, "is_error": r.is_error}
            for r in message.content
        ]
        return {"role": "user", "content": results}
    if isinstance(message, SystemMessage):
        return {"role": "system", "content": message.content}
    if isinstance(message, UserMessage):
        content = message.content if isinstance(message.content, str) else [*map(_part, message.content)]
        return {
            "role": "user",
            "name": None if message.source == "user" else message.source,
            "content": content,
        }
    said = {"role": "assistant", "name": message.source, "reasoning_content": message.thought}
    if isinstance(message.content, str):
        return said | {"content": message.content}
    calls = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in message.content]
    return {**said, "tool_calls": calls}


def _part(part: str | Image) -> Message:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.data_uri}}


def _cut(message: LLMMessage, preview: Message) -> LLMMessage:
    content = preview.get("content", "")
    if isinstance(message, FunctionExecutionResultMessage):
        pairs = zip(message.content, content, strict=True)
        content = [result.model_copy(update={"content": block["content"]}) for result, block in pairs]
    elif isinstance(message, AssistantMessage):
        calls = [FunctionCall(id=call["id"], **call["function"]) for call in preview.get("tool_calls", ())]
        return message.model_copy(
            update={"content": calls or content, "thought": preview["reasoning_content"]}
        )
    elif not isinstance(content, str):
        content = [block.get("text", part) for part, block in zip(message.content, content, strict=True)]
    return message.model_copy(update={"content": content})
