"""Reading a message of any dialect.

Each is read by what it holds itself. A conversation may show its dialect late or never, and the events of its
opening must not change when it does.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from itertools import chain
from pkgutil import iter_modules
from typing import Any

from graphmem import messages
from graphmem.messages import openai_chat
from graphmem.messages.content import expect
from graphmem.messages.dialect import Dialect
from graphmem.messages.hosts import is_all_by_the_host
from graphmem.messages.model import Message, Part, Piece
from graphmem.messages.places import Data
from graphmem.model.errors import InputError
from graphmem.model.text import one_line

PLAIN: Dialect = openai_chat.DIALECT
"""Reads a message that is only a role and a text, as several dialects would write it."""

_ABOUT_A_MESSAGE = {"role", "type", "id", "name", "model", "status", "timestamp", "phase", "finish_reason"}


@cache
def dialects() -> dict[str, Dialect]:
    """By name, in the order in which they are asked."""
    modules = (import_module(f"{messages.__name__}.{each.name}") for each in iter_modules(messages.__path__))
    found: list[Dialect] = [module.DIALECT for module in modules if hasattr(module, "DIALECT")]
    return {each.name: each for each in sorted(found, key=lambda each: (each.order, each.name))}


def dialect_named(name: str) -> Dialect:
    if name not in dialects():
        raise InputError(f"{name!r} is not a format of messages; choose from {', '.join(sorted(dialects()))}")
    return dialects()[name]


def owner_of(data: Data) -> Dialect | None:
    """None for a message that shows no dialect."""
    return next((dialect for dialect in dialects().values() if dialect.owns(data)), None)


def dialect_of(messages: Iterable[Message]) -> Dialect | None:
    """That of the first message that shows one, if only by its cache breakpoints."""
    listed = [*messages]
    owners = (owner_of(each.data) if each.dialect is PLAIN else each.dialect for each in listed)
    marked = (dialect for each in listed for dialect in dialects().values() if dialect.breakpoints(each.data))
    return next(filter(None, chain(owners, marked)), None)


def read_message(message: Any) -> Iterator[Piece]:
    """A message in a file."""
    data = expect(message, dict, "a message")
    return iter(_read(owner_of(data) or PLAIN, data))


def read_live(message: Any, dialect: Dialect | None = None) -> Message:
    """A message of a live list, which is plain data or a library's own object."""
    data = expect(_as_data(message), dict, "a message")
    dialect = dialect or owner_of(data) or PLAIN
    parts = [piece for piece in _read(dialect, _unmarked(data)) if isinstance(piece, Part)]
    for part in parts:
        part.injected |= part.role == "user" and is_all_by_the_host(part.payload)
    return dialect.message(data, parts)


def _read(dialect: Dialect, data: Data) -> list[Piece]:
    pieces = [*dialect.read(data)]
    parts = [piece for piece in pieces if isinstance(piece, Part)]
    if dialect is PLAIN and all(part.kind == "message" and not part.payload for part in parts):
        _refuse_unread_text(data)
    return pieces


def _refuse_unread_text(data: Data) -> None:
    """Beside an empty `content`, a single word is more likely a label than something that was said."""
    for name, value in data.items():
        texts = (text.strip() for text in _strings(value) if name not in _ABOUT_A_MESSAGE)
        if any(text and ("content" not in data or " " in text) for text in texts):
            raise InputError(
                f"a message has no `content`, but has text under `{one_line(str(name), 40)}`, where no known "
                f"format has it; the formats of messages are {', '.join(sorted(dialects()))}"
            )


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), str):
            yield each
        elif isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


def comparable(message: Any) -> Any:
    """The message, or the data of a framework's object, which may hold what `==` and copying fail on."""
    if isinstance(message, dict):
        return message
    dumps = (dialect.dump(message) for dialect in dialects().values())
    return next((data for data in dumps if data is not None), message)


def _as_data(message: Any) -> Any:
    if not isinstance(message, dict):
        return _dumped(comparable(message))
    lists = {name: value for name, value in message.items() if isinstance(value, list)}
    dumped = {name: [*map(_dumped, value)] for name, value in lists.items() if any(map(_is_object, value))}
    return message | dumped if dumped else message


def _is_object(value: Any) -> bool:
    return hasattr(value, "model_dump")


def _dumped(value: Any) -> Any:
    return value.model_dump(mode="json", exclude_none=True) if _is_object(value) else value


def _unmarked(data: Data) -> Data:
    """Without the cache breakpoints of its blocks, which callers move along a list as it grows."""
    if not isinstance(data.get("content"), list):
        return data
    blocks = [
        {name: value for name, value in block.items() if name != "cache_control"}
        if isinstance(block, dict)
        else block
        for block in data["content"]
    ]
    return data | {"content": blocks}
