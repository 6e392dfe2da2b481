"""LangChain's messages as OpenAI chat messages, one for one, and a compacted list as LangChain's again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
)

from graphmem.integrations.conversation import Kept
from graphmem.model.text import to_json

Data = dict[str, Any]

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
# Providers repeat a message's `tool_calls` among its blocks, each with its own name for the arguments.
_CALLS = {"tool_use": "input", "tool_call": "args", "function_call": "arguments"}


def as_chat(messages: Sequence[BaseMessage]) -> list[Data]:
    return [*map(_chat, messages)]


def restored(kept: Sequence[Kept], given: Sequence[Data], messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """What `compact` made of `given`. A message that it left alone is the very one in `messages`."""

    def one(at: int | None, changed: Data | None) -> AnyMessage:
        if at is not None:
            return messages[at] if changed is None else _preview(messages[at], given[at], changed)
        assert changed is not None
        return (AIMessage if changed["role"] == "assistant" else HumanMessage)(changed["content"])

    return [one(*each) for each in kept]


def _chat(message: BaseMessage) -> Data:
    content = message.content
    data: Data = {
        "role": getattr(message, "role", "system" if isinstance(message, SystemMessage) else "user"),
        "name": message.name,
        "content": content if isinstance(content, str) else [_part(b) for b in content if _is_said(b)],
    }
    if isinstance(message, ToolMessage):
        data |= {"role": "tool", "tool_call_id": message.tool_call_id, "status": message.status}
    elif isinstance(message, AIMessage):
        calls = [(call, to_json(call["args"])) for call in message.tool_calls]
        malformed = [(call, call["args"] or "") for call in message.invalid_tool_calls]
        thoughts = [b for b in content if isinstance(b, dict) and b.get("type") in _THOUGHTS]
        data |= {
            "role": "assistant",
            "refusal": message.additional_kwargs.get("refusal"),
            # Under this name thinking is counted but never cut, which would break its signature.
            "thinking": "\n".join(_words(thoughts or [message.additional_kwargs])),
            "thinking_blocks": [*_seals(thoughts)],
            "tool_calls": [
                {"id": call["id"], "function": {"name": call["name"] or "unknown", "arguments": arguments}}
                for call, arguments in (*calls, *malformed)
            ],
        }
    return {name: value for name, value in data.items() if value or name == "content"}


def _is_said(block: str | Data) -> bool:
    return isinstance(block, str) or block.get("type") not in (*_THOUGHTS, *_CALLS)


def _part(block: str | Data) -> Any:
    """A block that OpenAI has no form for is logged as the JSON that it is."""
    if isinstance(block, dict) and "type" in block and block["type"] != "tool_result":
        with suppress(ValueError, KeyError):
            [part] = convert_to_openai_messages(HumanMessage([block]), text_format="block")["content"]
            return part
    return {"type": "text", "text": block} if isinstance(block, str) else block


def _words(thoughts: Sequence[Any]) -> Iterator[str]:
    for thought in thoughts:
        if isinstance(thought, dict):
            yield from _words([thought.get(name) for name in (*_THOUGHTS, "summary", "text")])
        elif isinstance(thought, list):
            yield from _words(thought)
        elif isinstance(thought, str) and thought:
            yield thought


def _seals(thoughts: Sequence[Data]) -> Iterator[Data]:
    """What a provider needs back besides the words. It takes tokens, and bears on where to fold."""
    for thought in thoughts:
        inner = thought.get("extras") or thought.get("reasoning_content")
        held = thought | inner if isinstance(inner, dict) else thought
        if signature := held.get("signature") or held.get("data"):
            yield {"type": "thinking", "signature": signature}
        elif sealed := held.get("encrypted_content"):
            yield {"type": "reasoning", "encrypted_content": sealed}


def _preview(message: AnyMessage, whole: Data, cut: Data) -> AnyMessage:
    """The message with the cuts made, and all else as it was."""
    changes: Data = {"content": cut["content"]}
    arguments: Data = {}
    if isinstance(message, AIMessage):
        texts = [call["function"]["arguments"] for call in cut.get("tool_calls", ())]
        calls = [
            call | {"args": json.loads(text)} for call, text in zip(message.tool_calls, texts, strict=False)
        ]
        malformed = zip(message.invalid_tool_calls, texts[len(calls) :], strict=True)
        changes |= {"tool_calls": calls, "invalid_tool_calls": [c | {"args": text} for c, text in malformed]}
        arguments = {str(call["id"]): call["args"] for call in calls}
    if isinstance(cut["content"], list):
        parts = zip(whole["content"], cut["content"], strict=True)
        changes["content"] = [
            _cut_block(block, *next(parts)) if _is_said(block) else _cut_call(block, arguments)
            for block in message.content
        ]
    return message.model_copy(update=changes)


def _cut_block(block: Any, whole: Any, cut: Any) -> Any:
    if cut == whole:
        return block
    return block | cut if isinstance(block, dict) and block.get("type") == cut.get("type") else cut


def _cut_call(block: Any, arguments: Data) -> Any:
    name, call = _CALLS.get(block["type"]), block.get("call_id") or block.get("id")
    if name is None or call not in arguments:
        return block
    kept = {each: value for each, value in block.items() if each != "partial_json"}
    return kept | {name: to_json(arguments[call]) if name == "arguments" else arguments[call]}
