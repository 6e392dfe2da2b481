"""An AutoGen model context that logs each message, and gives the model a list within the budget."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import LLMMessage

from graphmem.integrations.conversation import Conversation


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
        return await asyncio.to_thread(self._conversation.fit, [*self._messages])

    async def clear(self) -> None:
        await super().clear()
        self._after = None

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await super().load_state(state)
        self._after = 0 if self._messages else None

    def _record(self, messages: Sequence[LLMMessage]) -> None:
        if self._after is None:
            self._after = self._conversation.end()
        self._conversation.record(messages, after=self._after)
