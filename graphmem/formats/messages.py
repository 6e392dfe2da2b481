"""Lists of messages, in a file or in memory, in the dialects of OpenAI chat, OpenAI Responses and Anthropic.

Each message is read by what it holds itself. A conversation may show its dialect late or never, and the
events of its opening must not change when it does.
"""

from collections.abc import Iterator
from typing import Any

from graphmem.formats import anthropic, openai_chat, openai_responses
from graphmem.formats.claude_code import is_by_the_host
from graphmem.formats.content import rest_of
from graphmem.formats.shape import Format, Item, Part, Piece, Run
from graphmem.formats.source import Source, expect


def read_live(message: Any) -> tuple[dict[str, Any], list[Item]]:
    """A message of a live list, which is plain data or an SDK's own object, as plain data and as items.

    There may be no item: encrypted reasoning gives none.
    """
    data = _as_data(message)
    items = [piece for piece in read_message(data) if isinstance(piece, Item)]
    for item in items:
        item.injected |= item.role == "user" and is_by_the_host(item.payload)
    return data, items


def _as_data(message: Any) -> Any:
    """Without the cache marks of its blocks, which callers move along a list as it grows."""
    message = _dumped(message)
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return message
    blocks = [
        {key: value for key, value in block.items() if key != "cache_control"}
        if isinstance(block, dict)
        else block
        for block in map(_dumped, message["content"])
    ]
    return message | {"content": blocks}


def _dumped(value: Any) -> Any:
    return value.model_dump(mode="json", exclude_none=True) if hasattr(value, "model_dump") else value


def read_message(message: Any) -> Iterator[Piece]:
    if openai_chat.is_own(expect(message, dict, "a message")):
        return openai_chat.read_message(message)
    if anthropic.is_own(message):
        return anthropic.read_message(message)
    if openai_responses.is_own(message) or ("type" in message and not message.keys() & {"role", "content"}):
        return openai_responses.read_item(message)
    return openai_chat.read_message(message)


def read(source: Source) -> Iterator[Part]:
    """A list, an object with `messages`, a list of such objects, or JSON Lines of these or of messages."""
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
    fields = rest_of(expect(record, dict, "a message or conversation"), ["messages", "system"])
    yield Run(label="chat", fields=fields)
    if record.get("system"):
        yield from read_message({"role": "system", "content": record["system"]})
    for message in source.each("message", expect(record.get("messages"), list, "`messages`")):
        yield from read_message(message)


ANTHROPIC = Format("anthropic", anthropic.recognise, read)
OPENAI_CHAT = Format("openai-chat", openai_chat.recognise, read)
