"""graphmem for Pydantic AI: a capability."""

import asyncio
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self

from graphmem.context.compaction.compactor import Options
from graphmem.integrations.conversation import Conversation
from graphmem.integrations.extras import needs_extra
from graphmem.session import Session
from graphmem.tools.specs import ToolSpec
from graphmem.tools.toolset import MemoryTools

with needs_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool, ToolDefinition, ToolFailed
    from pydantic_ai import messages as ai
    from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
    from pydantic_ai.models import ModelRequestContext

__all__ = ["GraphmemCapability"]


class GraphmemCapability(AbstractCapability[Any]):
    """Records each run in a session, offers the memory tools, and holds each request to `budget` tokens.

    Only what is sent to the model is folded. The run's own history stays whole.
    """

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
        super().__init__()
        options = Options(budget, count_tokens, thinking=thinking, cache_marks=cache_marks, recall=recall)
        self._conversation = Conversation(session, options, tools)
        self._toolset = FunctionToolset([*map(self._tool, self._conversation.tools)])
        self._after: int | None = None
        """The last event before this run's own messages, or 0 if they go on from a call in its history."""
        self._raised: dict[str, Exception] = {}
        self._history: Sequence[ai.ModelMessage] = ()
        """The list that the run adds to. That of `wrap_run`'s context is left behind when the run starts."""

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open session cannot be written in an agent's spec."""

    def get_instructions(self) -> str:
        return self._conversation.tools.instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        return self._toolset

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy(self)
        run._after, run._raised = None, {}
        return run

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            result = await handler()
        except BaseException:
            await asyncio.to_thread(self._record, [*self._history], ctx.run_id, failed=True)
            raise
        await asyncio.to_thread(self._record, result.all_messages(), ctx.run_id)
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._follow(ctx)
        parts = request_context.model_request_parameters.instruction_parts or []
        # Pydantic AI holds a request's breakpoints to the provider's limit, and orders their lifetimes.
        mark = request_context.model.system in ("anthropic", "bedrock")
        fitted = await asyncio.to_thread(
            self._conversation.fit, [*request_context.messages], ai.InstructionPart.join(parts), mark=mark
        )
        return replace(request_context, messages=fitted)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ai.ModelResponse
    ) -> ai.ModelResponse:
        # Pydantic AI's stand-ins for a model make up their counts.
        if request_context.model.system not in ("function", "test"):
            await asyncio.to_thread(self._conversation.session.report_usage, response.usage.input_tokens)
        return response

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ai.ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """A call is in the log before it takes effect, in case the process does not outlive it."""
        await self._follow(ctx)
        return args

    async def on_tool_execute_error(
        self,
        ctx: RunContext[Any],
        *,
        call: ai.ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        error: Exception,
    ) -> Any:
        self._raised[call.tool_call_id] = error
        raise error

    async def _follow(self, ctx: RunContext[Any]) -> None:
        self._history = ctx.messages
        await asyncio.to_thread(self._record, [*ctx.messages], ctx.run_id)

    def _tool(self, spec: ToolSpec) -> Tool[Any]:
        async def answer(ctx: RunContext[Any], /, **arguments: Any) -> str:
            reply = await asyncio.to_thread(self._conversation.answer, spec.name, arguments, ctx.tool_call_id)
            if reply.error:
                raise ToolFailed(reply.text)
            return reply.text

        return Tool.from_schema(answer, spec.name, spec.description, spec.parameters, takes_ctx=True)

    def _record(self, messages: Sequence[ai.ModelMessage], run: str | None, *, failed: bool = False) -> None:
        start = next((at for at, each in enumerate(messages) if each.run_id == run), len(messages))
        if self._after is None:
            self._conversation.record(messages[:start])
            is_resumed = start == len(messages) or bool(_answered(messages[start : start + 1]))
            self._after = 0 if is_resumed else self._conversation.end()
        logged = [*messages[start if self._after else 0 :]]
        if failed:
            # An exception that ends the run is in none of its messages.
            answered = _answered(messages[start:])
            raised = [
                ai.ToolReturnPart("", f"{type(error).__name__}: {error}", id, outcome="failed")
                for id, error in self._raised.items()
                if id not in answered
            ]
            logged.append(ai.ModelRequest(raised))
        self._conversation.record(logged, after=self._after)


def _answered(messages: Sequence[ai.ModelMessage]) -> set[str]:
    parts = (part for message in messages for part in message.parts)
    return {part.tool_call_id for part in parts if isinstance(part, ai.ToolReturnPart)}
