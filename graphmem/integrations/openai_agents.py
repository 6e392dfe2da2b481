"""graphmem for the OpenAI Agents SDK: a `Session`, an input filter and the tools."""

import asyncio
from collections.abc import Callable
from typing import Any, Literal, cast

from graphmem.context.compaction.compactor import Options
from graphmem.integrations.conversation import Conversation
from graphmem.integrations.extras import needs_extra
from graphmem.integrations.openai_agents_items import Items, flagged, unflagged
from graphmem.session import Session
from graphmem.tools.toolset import MemoryTools

with needs_extra("openai-agents"):
    from agents import FunctionTool, SessionSettings, Tool, TResponseInputItem
    from agents.run import CallModelData, ModelInputData
    from agents.tool_context import ToolContext

__all__ = ["GraphmemSession"]


class GraphmemSession:
    """An Agents SDK `Session` that is kept in a graphmem session.

    Give the agent its `tools`, and the run its `input_filter`, which holds each request to `budget` tokens.
    """

    session_settings: SessionSettings | None = None

    def __init__(
        self,
        session: Session,
        *,
        budget: int = 16_000,
        count_tokens: Callable[[str], int] | None = None,
        tools: MemoryTools | None = None,
        thinking: Literal["drop", "keep"] = "drop",
        cache_marks: bool = True,
        recall: bool = False,
    ) -> None:
        options = Options(budget, count_tokens, thinking=thinking, cache_marks=cache_marks, recall=recall)
        self._conversation = Conversation(session, options, tools)
        self._items = Items(self._conversation)
        self.session_id = session.id
        self.tools: list[Tool] = [
            FunctionTool(spec.name, spec.description, spec.parameters, self._answer, strict_json_schema=False)
            for spec in self._conversation.tools
        ]

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings is not None:
            limit = self.session_settings.limit
        return cast("list[TResponseInputItem]", await asyncio.to_thread(self._items.get, limit))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await asyncio.to_thread(self._items.add, items)

    async def pop_item(self) -> TResponseInputItem | None:
        """Take the last item out of the conversation. Its events stay in the log."""
        return cast("TResponseInputItem | None", await asyncio.to_thread(self._items.pop))

    async def clear_session(self) -> None:
        """Begin the conversation again. Its events stay in the log."""
        await asyncio.to_thread(self._items.clear)

    async def input_filter(self, call: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig.call_model_input_filter`. It also adds the instructions for the tools."""
        tools, items = self._conversation.tools, call.model_data.input
        has_tools = any(tool.name in tools for tool in call.agent.tools)
        parts = (call.model_data.instructions, tools.instructions if has_tools else None)
        instructions = "\n\n".join(filter(None, parts)) or None
        can_save = any(tool.name == "memory_update" for tool in call.agent.tools)
        return ModelInputData(await asyncio.to_thread(self._fit, items, instructions, can_save), instructions)

    def _fit(
        self, items: list[TResponseInputItem], instructions: str | None, can_save: bool
    ) -> list[TResponseInputItem]:
        return [
            *map(unflagged, self._conversation.fit([*map(flagged, items)], instructions, can_save=can_save))
        ]

    async def _answer(self, context: ToolContext[Any], arguments: str) -> str:
        answer = self._conversation.answer
        return (await asyncio.to_thread(answer, context.tool_name, arguments, context.tool_call_id)).text
