"""Middleware that gives a LangChain agent a memory."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal

from graphmem.context.compaction.compactor import Options
from graphmem.integrations.conversation import Conversation
from graphmem.integrations.extras import needs_extra
from graphmem.memory import Memory
from graphmem.model.errors import InputError
from graphmem.model.text import fingerprint
from graphmem.session import Session, binding_of
from graphmem.tools.toolset import MemoryTools

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage
    from langchain_core.tools import StructuredTool, ToolException
    from langgraph.config import get_config
    from langgraph.errors import GraphBubbleUp
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Command

__all__ = ["GraphmemMiddleware"]

_Outcome = ToolMessage | Command[Any]
_SESSIONS = 256
_MOST_BREAKPOINTS = 4


class _Thread(Conversation):
    _start: tuple[str | None, int] = None, 0
    """The id of the list's first message, and the last event before it."""

    def log(self, messages: Sequence[BaseMessage]) -> None:
        """Without a checkpointer each run has a list of its own, which may repeat an earlier one's words."""
        first, after = self._start
        if messages and messages[0].id != first:
            after = 0 if any(each.type == "ai" for each in messages) else self.end()
            self._start = messages[0].id, after
        self.record(messages, after=after)


class GraphmemMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Records the run, offers the memory tools, and keeps what the model is sent within `budget` tokens.

    The graph's own state keeps every message. The session is the thread, unless `session` is an id or a
    function from the runtime to a `Session`. `tools` makes a session's `MemoryTools`.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        session: str | Session | Callable[[Runtime[Any]], Session] | None = None,
        isolated: bool = False,
        budget: int = 16_000,
        count_tokens: Callable[[str], int] | None = None,
        tools: Callable[[Session], MemoryTools] | None = None,
        thinking: Literal["drop", "keep"] = "drop",
        cache_marks: bool = True,
        recall: bool = False,
    ) -> None:
        if not isinstance(memory, Memory):
            raise InputError(f"memory must be a Memory, not {type(memory).__name__}; see also session=")
        self._memory, self._isolated = memory, isolated
        self._given = memory.session(session, isolated=isolated) if isinstance(session, str) else session
        self._options = Options(
            budget, count_tokens, thinking=thinking, cache_marks=cache_marks, recall=recall
        )
        self._tools_of = tools
        self._threads: dict[object, _Thread] = {}
        self._lock = threading.Lock()
        # An agent asks for its tools before it has a thread, and they are the same in every session.
        offered = self._begin(memory.session("langchain", isolated=isolated)).tools
        self.tools = [
            StructuredTool(
                name=each.name,
                description=each.description,
                args_schema=each.parameters,
                handle_tool_error=True,
            )
            for each in offered
        ]
        self._instructions = offered.instructions if self.tools else ""

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        response = handler(self._fitted(request))
        self._record_reply(request, response)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        response = await handler(await asyncio.to_thread(self._fitted, request))
        await asyncio.to_thread(self._record_reply, request, response)
        return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        try:
            return handler(self._bound(request))
        except Exception as error:
            self._record_failure(request, error)
            raise

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        try:
            return await handler(self._bound(request))
        except Exception as error:
            await asyncio.to_thread(self._record_failure, request, error)
            raise

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """A run can end on a message that no model call will see, such as a `return_direct` tool's."""
        self._record(state["messages"], state)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _begin(self, session: Session) -> _Thread:
        tools = self._tools_of(session) if self._tools_of else None
        return _Thread(session, self._options, tools)

    def _thread(self, state: AgentState[Any]) -> _Thread:
        """Those used last are kept, because each knows which of its messages it has logged."""
        session = self._session(state)
        log = binding_of(session).log
        key = log.store, log.namespace, session.id
        with self._lock:
            known = self._threads.pop(key, None)
            self._threads[key] = known or self._begin(session)
            if len(self._threads) > _SESSIONS:
                del self._threads[next(iter(self._threads))]
            return self._threads[key]

    def _session(self, state: AgentState[Any]) -> Session:
        if self._given is not None:
            return self._given if isinstance(self._given, Session) else self._given(get_runtime())
        thread = get_config().get("configurable", {}).get("thread_id")
        if thread is None:
            # LangGraph gives each message an id, which stays with it if the history is passed back in.
            thread = next((each.id for each in state["messages"]), "langchain")
        return self._memory.session(str(thread), isolated=self._isolated)

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        thread = self._thread(request.state)
        # The system prompt is not in the graph's state. Kept out of the list, it may change with every call.
        if prompt := request.system_prompt:
            prompt = thread.redactor().text(prompt)
            thread.session.message("system", prompt, key=fingerprint(prompt))
        system = _instructed(request.system_message, self._instructions)
        thread.log(request.messages)
        text = system.text if system else None
        fitted = thread.fit(request.messages, text, mark=_takes_breakpoint(request))
        return request.override(system_message=system, messages=fitted)

    def _record(self, messages: Sequence[BaseMessage], state: AgentState[Any]) -> None:
        self._thread(state).log(messages)

    def _record_reply(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> None:
        thread = self._thread(request.state)
        thread.log([*request.messages, *response.result])
        for each in response.result:
            thread.session.report_usage(getattr(each, "usage_metadata", None))

    def _record_failure(self, request: ToolCallRequest, error: Exception) -> None:
        """An exception leaves no message in the graph. An interrupt is raised too, but is no failure."""
        if not isinstance(error, GraphBubbleUp):
            text = f"Raised {type(error).__name__}: {error}"
            failure = ToolMessage(text, tool_call_id=request.tool_call["id"], status="error")
            self._record([*request.state["messages"], failure], request.state)

    def _bound(self, request: ToolCallRequest) -> ToolCallRequest:
        """A call of a memory tool, given a tool that answers as this run's session."""
        tool = request.tool
        if tool is None or not any(tool is each for each in self.tools):
            return request

        def answer(**arguments: Any) -> str:
            # Some models number their calls afresh in each message.
            key = f"{request.state['messages'][-1].id} {request.tool_call['id']}"
            reply = self._thread(request.state).answer(tool.name, arguments, key)
            if reply.error:
                raise ToolException(reply.text)
            return reply.text

        return request.override(tool=tool.model_copy(update={"func": answer}))


def _takes_breakpoint(request: ModelRequest[Any]) -> bool:
    """Whether the model is Anthropic's, and the request has room for a mark that lives five minutes."""
    if not str(getattr(request.model, "_llm_type", "")).startswith("anthropic-chat"):
        return False
    settings = [getattr(request.model, "model_kwargs", None), request.model_settings]
    tools = [each if isinstance(each, dict) else each.extras for each in request.tools]
    contents = [each.content for each in (request.system_message, *request.messages) if each]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    marks = [
        each["cache_control"]
        for each in (*settings, *tools, *blocks)
        if isinstance(each, dict) and isinstance(each.get("cache_control"), dict)
    ]
    return len(marks) < _MOST_BREAKPOINTS and not any(each.get("ttl") == "1h" for each in marks)


def _instructed(system: SystemMessage | None, instructions: str) -> SystemMessage | None:
    if not instructions:
        return system
    if system is None:
        return SystemMessage(instructions)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{instructions}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": instructions}]})
