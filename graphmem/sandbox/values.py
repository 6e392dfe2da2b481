"""Values that pass into or out of the sandbox."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

from pydantic import BaseModel

from graphmem.model import limits
from graphmem.model.errors import InputError
from graphmem.model.events import Event

EVENT_KEYS = (
    *("id", "seq", "session", "kind", "role", "name", "tool", "arguments", "call", "error"),
    *("at", "time", "fields", "preview", "request", "size", "forgotten"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
ITEM_BYTES = 48
_INTEGER_BITS = 14_000


def whole_characters(text: str) -> str:
    """The sandbox holds only valid Unicode. One character replaces one, so spans stay true."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def check_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise TimeoutError("the time limit was reached")


class ValueCopier:
    """One value on its way into or out of the sandbox, made plain within a size and a deadline."""

    def __init__(self, most: int, deadline: float) -> None:
        self._most = self._left = most
        self._deadline = deadline

    def plain(self, value: Any, depth: int = 0) -> Any:
        self._left -= ITEM_BYTES + (len(value) if isinstance(value, str | bytes) else 0)
        if self._left < 0:
            raise too_large(self._most)
        if isinstance(value, str):
            return whole_characters(value)
        if isinstance(value, int) and value.bit_length() > _INTEGER_BITS:
            raise InputError("an integer is too long to show")
        if value is None or isinstance(value, int | float | bytes):
            return value
        if isinstance(value, date):
            return value.isoformat()
        check_time(self._deadline)
        if depth > limits.NESTING + 10:
            raise InputError(f"the value is nested more than {limits.NESTING} levels deep")
        if (items := _items(value)) is not None:
            return {_key(self.plain(key, depth + 1)): self.plain(item, depth + 1) for key, item in items}
        if isinstance(value, list | tuple | set | frozenset | Iterator):
            plain = [self.plain(item, depth + 1) for item in value]
            return tuple(plain) if isinstance(value, tuple) else plain
        return self.plain(str(value))


def too_large(most: int) -> MemoryError:
    return MemoryError(f"at most {most / 2**20:g} MB can pass into or out of the sandbox at once")


def _key(key: Any) -> Any:
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key


def _items(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, Event):
        return ((key, getattr(value, key)) for key in EVENT_KEYS)
    if isinstance(value, BaseModel):
        return iter(value)
    if is_dataclass(value):
        keys = [field.name for field in fields(value)]
        keys += [key for key in ("id", "truncated") if key not in keys and hasattr(value, key)]
        return ((key, getattr(value, key)) for key in keys)
    # An instance of a class that the sandbox defined.
    if isinstance(attributes := getattr(value, "attributes", None), dict):
        return _items(attributes.get("_record", attributes))
    return None
