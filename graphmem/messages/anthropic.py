"""Anthropic messages, whose thoughts, calls and results are blocks of their content."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from graphmem.messages.content import (
    Attachment,
    arguments_of,
    attachment,
    content_items,
    expect,
    id_of,
    rest_of,
    take_time,
    text_of,
)
from graphmem.messages.model import NotUnderstood, Part

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_THOUGHTS = ("thinking", "redacted_thinking")


def is_own(message: dict[str, Any]) -> bool:
    """Whether this can only be a message of this API."""
    content = message.get("content")
    if "role" not in message or not isinstance(content, list):
        return False
    blocks = [block for block in content if isinstance(block, dict)]
    return "stop_reason" in message or any(
        _stands_alone(block) or block.get("source") or block.get("citations") for block in blocks
    )


def read_message(message: Any) -> Iterator[Part | NotUnderstood]:
    """One message as at least one item, in the order of its blocks."""
    role = expect(expect(message, dict, "a message").get("role"), str, "a message's `role`")
    if (plain := role.strip().lower()) in ("system", "user", "assistant"):
        role = plain
    else:
        yield NotUnderstood(f"role {role}")
    like = Part(kind="message", payload="", role=role, fields=rest_of(message, ("role", "content", "type")))
    yield from take_time(like, "timestamp")
    content = message.get("content")
    if not isinstance(content, list) or not content:
        yield replace(like, payload=text_of(content or None))
        return
    for alone, blocks in groupby(content, _stands_alone):
        for group in [[block] for block in blocks] if alone else [list(blocks)]:
            yield from _read_block(group[0], like) if alone else _read_parts(group, like)
            like = replace(like, fields={})


def _stands_alone(block: Any) -> bool:
    kind = block.get("type") if isinstance(block, dict) else None
    return isinstance(kind, str) and (kind in _CALLS or kind in _THOUGHTS or kind.endswith("tool_result"))


def _read_block(block: dict[str, Any], like: Part) -> Iterator[Part | NotUnderstood]:
    """A thought, a call or a result."""
    kind = block["type"]
    if kind in _THOUGHTS:
        fields = like.fields | rest_of(block, ("type", "thinking"))
        yield replace(like, kind="reasoning", payload=text_of(block.get("thinking")), fields=fields)
    elif kind in _CALLS:
        yield replace(
            like,
            kind="tool_call",
            payload=arguments_of(block.get("input")),
            tool=expect(block.get("name"), str, "a call's `name`"),
            call_id=id_of(block.get("id")),
            fields=like.fields | rest_of(block, ("type", "id", "name", "input")),
        )
    else:
        result = replace(
            like,
            kind="tool_result",
            role="tool",
            call_id=id_of(block.get("tool_use_id")),
            error=block.get("is_error") is True,
            fields=like.fields | rest_of(block, ("type", "tool_use_id", "content", "is_error")),
        )
        yield from _read_result(block.get("content"), result)


def _read_result(content: Any, result: Part) -> Iterator[Part | NotUnderstood]:
    """A tool that the API runs itself answers with an object, which may wrap a document."""
    if isinstance(content, dict):
        result.error |= str(content.get("type")).endswith("_error") or bool(content.get("return_code"))
        if content.get("type") == "web_fetch_result" and isinstance(content.get("content"), dict):
            result.fields |= rest_of(content, ("type", "content"))
            content = [content["content"]]
    yield from content_items(content, result, _read_part)


def _read_parts(parts: list[Any], like: Part) -> Iterator[Part | NotUnderstood]:
    cited = [part.get("citations") for part in parts if isinstance(part, dict)]
    if citations := [each for group in cited if isinstance(group, list) for each in group]:
        like = replace(like, fields=like.fields | {"citations": citations})
    return content_items(parts, like, _read_part)


def _read_part(part: dict[str, Any]) -> str | Attachment | None:
    kind, source = part["type"], part.get("source")
    if kind == "text":
        return part["text"] if isinstance(part.get("text"), str) else None
    if kind not in ("image", "document") or not isinstance(source, dict):
        return None
    data = next((name for name in ("url", "file_id", "content") if name in source), "data")
    fields = {"part": kind, **rest_of(part, ("type", "source")), **rest_of(source, ("type", data))}
    if data == "content":
        return Attachment(text_of(source[data]), fields)
    return attachment(source.get(data), fields, bare=source.get("type") == "base64")
