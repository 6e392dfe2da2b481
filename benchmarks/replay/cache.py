"""A provider's prompt cache: how much of each request it serves.

An entry is written only at a breakpoint: the end of a request, and each mark in its list. A request reads the
longest entry that lies at or before one of its own breakpoints. Anthropic looks back 20 blocks from each.
OpenAI, from GPT-5.6 on, looks back any distance. No entry expires, and none is too short.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.replay.runs import Message, blocks_of, format_of

LOOK_BACK = 20
_MARKS = ("cache_control", "prompt_cache_breakpoint")


class _Prefix(NamedTuple):
    """A request up to the end of one of its blocks."""

    key: int
    message: int
    blocks: int
    marked: bool


class Cache:
    def __init__(self, look_back: int | None) -> None:
        self._look_back = look_back
        self._entries: set[int] = set()

    @classmethod
    def for_run(cls, run: list[Message]) -> "Cache":
        """That of the provider whose format the run is in."""
        return cls(LOOK_BACK if format_of(run) == "anthropic" else None)

    def send(self, request: list[Message]) -> list[Message]:
        """Write a request's entries. Gives the part of it that was read from earlier ones."""
        prefixes = list(_prefixes(request))
        breakpoints = [at for at, each in enumerate(prefixes) if each.marked or at == len(prefixes) - 1]
        reach = self._look_back or len(prefixes)
        within = {at for point in breakpoints for at in range(max(0, point - reach + 1), point + 1)}
        hit = max((at for at in within if prefixes[at].key in self._entries), default=None)
        self._entries.update(prefixes[at].key for at in breakpoints)
        return [] if hit is None else _cut(request, prefixes[hit])


def shared_prefix(request: list[Message], before: list[Message]) -> list[Message]:
    """What a cache without breakpoints serves: the leading messages that are as in the last request."""
    pairs = enumerate(zip(request, before, strict=False))
    changed = (at for at, (new, old) in pairs if new != old and _content(new) != _content(old))
    return request[: next(changed, len(before))]


def _prefixes(request: list[Message]) -> Iterator[_Prefix]:
    key = 0
    for at, message in enumerate(request):
        for count, block in enumerate(_blocks(message), 1):
            bare = _unmarked(block)
            key = hash((key, message["role"], json.dumps(bare, sort_keys=True)))
            yield _Prefix(key, at, count, bare != block)


def _cut(request: list[Message], prefix: _Prefix) -> list[Message]:
    last = request[prefix.message]
    if prefix.blocks < len(_blocks(last)):
        last = {"role": last["role"], "content": _blocks(last)[: prefix.blocks]}
    return [*request[: prefix.message], last]


def _blocks(message: Message) -> list[Any]:
    """A string is the same as one text block."""
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else blocks_of(message)
    return [*blocks, *message.get("tool_calls", ())]


def _content(message: Message) -> Any:
    return message["role"], _unmarked(_blocks(message))


def _unmarked(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _unmarked(value) for name, value in data.items() if name not in _MARKS}
    return [_unmarked(each) for each in data] if isinstance(data, list) else data
