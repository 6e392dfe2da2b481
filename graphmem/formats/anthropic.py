"""Anthropic messages: a list, an object with `messages`, an API response, or JSON Lines of these."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from graphmem.formats.content import (
    Attachment,
    arguments_of,
    attachment,
    content_items,
    id_of,
    rest_of,
    take_time,
    text_of,
)
from graphmem.formats.shape import Format, Item, NotUnderstood, Part, Run
from graphmem.formats.source import Source, expect

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_THOUGHTS = ("thinking", "redacted_thinking")


def recognise(source: Source) -> bool:
    """Only by what OpenAI chat lacks: plain text reads the same as either."""
    return any(_is_marked(record) for record in source.sample)


def _is_marked(record: Any) -> bool:
    if isinstance(record, list):
        return any(isinstance(each, dict) and _is_marked(each) for each in record)
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("messages"), list):
        return "system" in record or _is_marked(record["messages"])
    content = record.get("content")
    if "role" not in record or not isinstance(content, list):
        return False
    return "stop_reason" in record or any(
        _stands_alone(block) or (isinstance(block, dict) and "source" in block) for block in content
    )


def read(source: Source) -> Iterator[Part]:
    in_run = False
    for record in source.records():
        if isinstance(record, dict) and "messages" not in record:
            if not in_run:
                yield Run(label="chat")
            in_run = True
            yield from read_message(record)
            continue
        in_run = False
        if isinstance(record, list) and record and isinstance(record[0], dict) and "messages" in record[0]:
            for conversation in source.each("run", record):
                yield from _read_conversation(source, conversation)
        else:
            yield from _read_conversation(
                source, {"messages": record} if isinstance(record, list) else record
            )


def _read_conversation(source: Source, record: Any) -> Iterator[Part]:
    yield Run(label="chat", fields=rest_of(expect(record, dict, "a conversation"), ["messages", "system"]))
    if record.get("system"):
        yield from read_message({"role": "system", "content": record["system"]})
    for message in source.each("message", expect(record.get("messages"), list, "`messages`")):
        yield from read_message(message)


def read_message(message: Any) -> Iterator[Item | NotUnderstood]:
    """One message as at least one item, in the order of its blocks."""
    role = expect(expect(message, dict, "a message").get("role"), str, "a message's `role`")
    if (plain := role.strip().lower()) in ("system", "user", "assistant"):
        role = plain
    else:
        yield NotUnderstood(f"role {role}")
    like = Item(kind="message", payload="", role=role, fields=rest_of(message, ("role", "content", "type")))
    yield from take_time(like, "timestamp")
    content = message.get("content")
    if not isinstance(content, list) or not content:
        yield replace(like, payload=text_of(content or None))
        return
    for alone, blocks in groupby(content, _stands_alone):
        for each in blocks if alone else [list(blocks)]:
            yield from read_block(each, like) if alone else content_items(each, like, _read_part)
            like = replace(like, fields={})


def _stands_alone(block: Any) -> bool:
    kind = block.get("type") if isinstance(block, dict) else None
    return isinstance(kind, str) and (kind in _CALLS or kind in _THOUGHTS or kind.endswith("tool_result"))


def read_block(block: dict[str, Any], like: Item) -> Iterator[Item | NotUnderstood]:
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
        content = block.get("content")
        server_failed = isinstance(content, dict) and str(content.get("type")).endswith("_error")
        result = replace(
            like,
            kind="tool_result",
            role="tool",
            call_id=id_of(block.get("tool_use_id")),
            error=block.get("is_error") is True or server_failed,
            fields=like.fields | rest_of(block, ("type", "tool_use_id", "content", "is_error")),
        )
        yield from content_items(content, result, _read_part)


def _read_part(part: dict[str, Any]) -> str | Attachment | None:
    kind, source = part["type"], part.get("source")
    if kind == "text":
        return part["text"] if isinstance(part.get("text"), str) else None
    if kind not in ("image", "document") or not isinstance(source, dict):
        return None
    data = "url" if "url" in source else "data"
    fields = {"part": kind, **rest_of(part, ("type", "source")), **rest_of(source, ("type", data))}
    return attachment(source.get(data), fields, bare=source.get("type") == "base64")


FORMAT = Format("anthropic", recognise, read)
