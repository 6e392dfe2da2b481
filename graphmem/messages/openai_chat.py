"""OpenAI chat messages, whose calls are in `tool_calls` and whose results have the role `tool`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphmem.messages.anthropic import signed_thinking
from graphmem.messages.content import (
    Attachment,
    arguments_of,
    arguments_place,
    attachment,
    blocks_in,
    content_items,
    expect,
    id_of,
    rest_of,
    take_time,
    text_of,
)
from graphmem.messages.dialect import Dialect, sealed_bytes
from graphmem.messages.model import Message, NotUnderstood, Part
from graphmem.messages.places import Data, Path, Place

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
        places = (Place(("reasoning_content",)),) if message.get("reasoning_content") == thought else ()
        yield Part(kind="reasoning", payload=thought, role=role, at=like.at, places=places)
    listed = expect(message.get("tool_calls") or [], list, "`tool_calls`")
    calls: list[tuple[Path, Any]] = [(("tool_calls", at), call) for at, call in enumerate(listed)]
    if message.get("function_call"):
        calls.append((("function_call",), message["function_call"]))
    content, refusal = message.get("content"), message.get("refusal")
    audio = message.get("audio")
    if not content and isinstance(audio, dict) and isinstance(audio.get("transcript"), str):
        yield replace(like, payload=audio["transcript"], fields=rest_of(like.fields, ["audio"]))
    elif content not in (None, "", []) or not (calls or refusal):
        yield from content_items(content, like, _read_part)
        like = replace(like, fields={})
    if refusal:
        yield replace(
            like,
            payload=text_of(refusal),
            fields=like.fields | {"refusal": True},
            places=(Place(("refusal",)),),
        )
    for path, call in calls:
        yield _read_call(path, expect(call, dict, "a tool call"), like)
        like = replace(like, fields={})


def _read_call(path: Path, call: Data, like: Part) -> Part:
    holder = [name for name in ("function", "custom") if call.get(name)][:1]
    body = expect(call[holder[0]] if holder else call, dict, "a call's `function`")
    given = next((name for name in ("arguments", "input", "args") if name in body), "arguments")
    others = rest_of(call | body, {"id", "type", "index", "function", "custom", "name", given})
    return replace(
        like,
        kind="tool_call",
        payload=arguments_of(body.get(given)),
        tool=expect(body.get("name"), str, "a call's `name`"),
        call_id=id_of(call.get("id")),
        fields=like.fields | others,
        places=arguments_place(body.get(given), (*path, *holder, given)),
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


class OpenAIChat(Dialect):
    name = "openai-chat"
    order = 10
    owns = staticmethod(is_own)
    read = staticmethod(read_message)

    def message(self, data: Data, parts: list[Part]) -> Message:
        message = super().message(data, parts)
        # Gateways such as LiteLLM carry Claude's thinking under this name.
        if blocks := [block for _, block in blocks_in(data, "thinking_blocks")]:
            message.thinking = (("thinking_blocks",),) if signed_thinking(data, "thinking_blocks") else ()
            message.sealed = sealed_bytes(*blocks)
        # Responses takes these messages too, and there one with an id goes with the reasoning before it.
        message.fragment = "id" in data
        return message


DIALECT = OpenAIChat()
