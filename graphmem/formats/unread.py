"""A message whose text is under a key that no reader knows is refused, and does not become an empty event."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from graphmem.messages.model import Part
from graphmem.model.errors import InputError
from graphmem.model.text import one_line

T = TypeVar("T")

_BODIES = ("content", "message", "output", "result", "text", "thinking")
_ABOUT = ("timestamp", "cwd", "name", "model", "extra")


def strictly(read: Callable[[Any], Iterable[T]], record: Any) -> list[T]:
    """What `read` makes of one message or step, unless it would lose the text."""
    pieces = [*read(record)]
    parts = [piece for piece in pieces if isinstance(piece, Part)]
    # A tool that the provider runs has an empty result, beside its call.
    is_hosted = any(part.kind == "tool_call" for part in parts) and "call" in str(record.get("type"))
    for part in parts:
        if not part.payload and part.kind != "tool_call" and not is_hosted:
            _refuse_prose(part, record)
    return pieces


def _refuse_prose(part: Part, record: Any) -> None:
    """A single word is more likely a label than something that was said."""
    for name, value in part.fields.items():
        texts = (each for _, each in _within(value) if isinstance(each, str) and name not in _ABOUT)
        is_prose = any(" " in text.strip() for text in texts)
        if is_prose and not any(key in _BODIES and each in ("", []) for key, each in _within(record)):
            raise InputError(
                f"a message has text under `{one_line(name, 40)}`, and none where its format has it"
            )


def _within(value: Any) -> Iterator[tuple[str, Any]]:
    """The value and all that it holds, each with its key."""
    waiting = [("", value)]
    while waiting:
        yield (each := waiting.pop())
        if isinstance(each[1], dict):
            waiting += each[1].items()
        elif isinstance(each[1], list):
            waiting += (("", member) for member in each[1])
