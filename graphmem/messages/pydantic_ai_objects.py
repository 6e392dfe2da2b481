"""Pydantic AI's message objects as data, and back.

Its own dump will not do for a live list: a tool may return any object, and loading makes new objects of
parts that nobody changed.
"""

import sys
from dataclasses import replace
from typing import Any

from graphmem.messages.places import Data

_SENT = ("part_kind", "tool_name", "tool_call_id", "args", "outcome", "signature", "encrypted_content")
_AT = "index"
"""Which of its message's parts a dumped part is."""


def library_of(message: Any) -> Any:
    """`pydantic_ai.messages`, if this is one of its messages."""
    ai = sys.modules.get("pydantic_ai.messages")
    return ai if ai and isinstance(message, ai.ModelRequest | ai.ModelResponse) else None


def dump(ai: Any, message: Any) -> Data:
    about = {name: getattr(message, name, None) for name in ("kind", "provider_name", "model_name")}
    return about | {"parts": [_dump_part(ai, part, at) for at, part in enumerate(message.parts)]}


def restore(ai: Any, data: Data, like: Any) -> Any:
    parts = [_restore_part(ai, part, like) for part in data["parts"]]
    if "model_name" in data:
        return replace(like, parts=parts)
    return (ai.ModelRequest if data["kind"] == "request" else ai.ModelResponse)(parts)


def _dump_part(ai: Any, part: Any, at: int) -> Data:
    data = {name: value for name in (*_SENT, "provider_name") if (value := getattr(part, name, None))}
    data[_AT] = at
    if isinstance(part, ai.BaseToolReturnPart):
        text = part.model_response_str(wrap_if_error=False)
        return data | {"content": _dump_content(ai, [text, *part.files] if part.files else text)}
    if part.part_kind in ("retry-feedback", "retry-prompt"):
        return data | {"content": part.model_response()}
    if isinstance(part, ai.TextPart):
        return data | {"content": part.content} | ({"citations": True} if part.citations else {})
    if part.part_kind in ("user-prompt", "thinking", "file"):
        return data | {"content": _dump_content(ai, part.content)}
    if isinstance(part, ai.BaseToolCallPart):
        return data
    holder = ai.ModelResponse if getattr(part, "speaker", None) == "assistant" else ai.ModelRequest
    [whole] = ai.ModelMessagesTypeAdapter.dump_python([holder([part])], mode="json", fallback=str)
    return {name: value for name, value in whole["parts"][0].items() if name != "timestamp"} | {_AT: at}


def _dump_content(ai: Any, item: Any) -> Any:
    if isinstance(item, str | ai.TextContent):
        return item if isinstance(item, str) else item.content
    if isinstance(item, ai.BinaryContent):
        return {"kind": item.kind, "media_type": item.media_type, "data": item.data}
    if hasattr(item, "kind"):
        return {
            name: getattr(item, name) for name in ("kind", "url", "file_id", "ttl") if hasattr(item, name)
        }
    return [_dump_content(ai, each) for each in item]


def _restore_part(ai: Any, data: Data, like: Any) -> Any:
    content = data.get("content")
    if _AT not in data:
        if data["part_kind"] == "text":
            return ai.TextPart(content)
        return ai.UserPromptPart(_restore_content(ai, content, ()))
    part = like.parts[data[_AT]]
    if data == _dump_part(ai, part, data[_AT]):
        return part
    if isinstance(part, ai.BaseToolCallPart):
        return replace(part, args=data["args"])
    if isinstance(part, ai.BaseToolReturnPart):
        content = _restore_content(ai, content, ["", *part.files])
        if part.tool_kind:
            # A typed part, such as a tool search's, cannot hold text in place of its data.
            return ai.ToolReturnPart(part.tool_name, content, part.tool_call_id, outcome=part.outcome)
    elif isinstance(part, ai.UserPromptPart):
        content = _restore_content(ai, content, part.content)
    elif isinstance(part, ai.TextPart) and "citations" not in data:
        part = replace(part, citations=None)
    elif part.part_kind == "speech":
        return replace(part, transcript=data["transcript"])
    return replace(part, content=content)


def _restore_content(ai: Any, content: Any, before: Any) -> Any:
    """A preview changes an item only into text, and moves none. A message of our own may end in a mark."""
    if isinstance(content, str):
        return content
    return [
        item if isinstance(item, str) else before[at] if before else ai.CachePoint(ttl=item["ttl"])
        for at, item in enumerate(content)
    ]
