"""OpenAI chat messages, whose calls are in `tool_calls` and whose results have the role `tool`."""

from collections.abc import Iterator
from dataclasses import replace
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

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_REASONING = ("reasoning_content", "reasoning", "thinking")
_USED = {"role", "content", "name", "tool_calls", "function_call", "tool_call_id", "refusal", *_REASONING}


def is_own(message: dict[str, Any]) -> bool:
    """Whether this can only be a message of this API."""
    return any(message.get(name) for name in ("tool_calls", "function_call", "tool_call_id"))


def read_message(message: Any) -> Iterator[Part | NotUnderstood]:
    """One message as at least one item: its reasoning, its content, then its calls."""
    role = expect(expect(message, dict, "a message").get("role"), str, "a message's `role`")
    if (plain := role.strip().lower()) in _ROLES:
        role = plain
    else:
        yield NotUnderstood(f"role {role}")
    like = Part(kind="message", payload="", role=role, fields=rest_of(message, _USED))
    yield from take_time(like, "timestamp")
    name = id_of(message.get("name"))
    if role in ("tool", "function"):
        like.kind, like.role, like.tool = "tool_result", "tool", name
        like.call_id = id_of(message.get("tool_call_id"))
        like.error = like.fields.get("is_error") is True or like.fields.get("status") == "error"
    else:
        like.name = name

    for thought in dict.fromkeys(text_of(message[key]) for key in _REASONING if message.get(key)):
        yield Part(kind="reasoning", payload=thought, role=role, at=like.at)
    calls = [*expect(message.get("tool_calls") or [], list, "`tool_calls`")]
    if message.get("function_call"):
        calls.append({"function": message["function_call"]})
    content, refusal = message.get("content"), message.get("refusal")
    if content not in (None, "", []) or not (calls or refusal):
        yield from content_items(content, like, _read_part)
        like = replace(like, fields={})
    if refusal:
        yield replace(like, payload=text_of(refusal), fields=like.fields | {"refusal": True})
    for call in calls:
        yield _read_call(expect(call, dict, "a tool call"), like)
        like = replace(like, fields={})


def _read_call(call: dict[str, Any], like: Part) -> Part:
    body = expect(call.get("function") or call.get("custom") or call, dict, "a call's `function`")
    given = next((name for name in ("arguments", "input", "args") if name in body), "arguments")
    others = rest_of(call | body, {"id", "type", "index", "function", "custom", "name", given})
    return replace(
        like,
        kind="tool_call",
        payload=arguments_of(body.get(given)),
        tool=expect(body.get("name"), str, "a call's `name`"),
        call_id=id_of(call.get("id")),
        fields=like.fields | others,
    )


def _read_part(part: dict[str, Any]) -> str | Attachment | None:
    kind = part["type"]
    body = part.get(kind)
    if kind in ("text", "refusal"):
        return body if isinstance(body, str) else None
    if kind == "image_url" and isinstance(body, str):
        body = {"url": body}
    data = {"image_url": "url", "input_audio": "data", "file": "file_data"}.get(kind)
    if data is None or not isinstance(body, dict):
        return None
    return attachment(body.get(data), {"part": kind, **rest_of(body, [data])}, bare=data != "url")
