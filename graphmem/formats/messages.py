"""Lists of messages, in a file or in memory, in the dialects of OpenAI chat, OpenAI Responses and Anthropic.

Each message is read by what it holds itself. A conversation may show its dialect late or never, and the
events of its opening must not change when it does.
"""

from collections.abc import Iterator
from typing import Any

from graphmem.formats.shape import Format, Parsed, Run
from graphmem.formats.source import Source
from graphmem.messages import anthropic
from graphmem.messages.content import expect, rest_of
from graphmem.messages.dialects import read_message


def read(source: Source) -> Iterator[Parsed]:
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


def _read_conversation(source: Source, record: Any) -> Iterator[Parsed]:
    fields = rest_of(expect(record, dict, "a message or conversation"), ["messages", "system"])
    yield Run(label="chat", fields=fields)
    if record.get("system"):
        yield from read_message({"role": "system", "content": record["system"]})
    for message in source.each("message", expect(record.get("messages"), list, "`messages`")):
        yield from read_message(message)


def _is_anthropic(source: Source) -> bool:
    """Only by what OpenAI chat lacks: plain text reads the same as either."""
    return any(_is_marked(record) for record in source.sample)


def _is_marked(record: Any) -> bool:
    if isinstance(record, list):
        return any(isinstance(each, dict) and _is_marked(each) for each in record)
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("messages"), list):
        return "system" in record or _is_marked(record["messages"])
    return anthropic.is_own(record)


def _is_chat(source: Source) -> bool:
    first = source.first
    if isinstance(first, list) and first:
        first = first[0]
    return isinstance(first, dict) and ("role" in first or isinstance(first.get("messages"), list))


ANTHROPIC = Format("anthropic", _is_anthropic, read)
OPENAI_CHAT = Format("openai-chat", _is_chat, read)
