"""Places in a message's data, and changing what is there without touching the original."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

Data = dict[str, Any]
"""A message or a block, as plain JSON data."""
Path = tuple[str | int, ...]

# Ids, names and signatures are the API's, and are never cut.
_READ = ("content", "text", "output", "stdout", "stderr", "result")


class Place(NamedTuple):
    """Where some of a part's payload is in its message, and what may stand there in a preview."""

    path: Path
    form: Literal["value", "json", "block", "extra"] = "value"
    """A `value` is text, or data in which an object stays an object. `json` is text that must stay JSON.

    A `block`, such as an image, can only give way to a text block. An `extra` is left out when blocks are.
    """


def get(data: Any, path: Path) -> Any:
    for step in path:
        data = data[step]
    return data


def put(data: Any, path: Path, value: Any) -> Any:
    """A copy that has `value` at `path`, and shares all that is not on the way there."""
    if not path:
        return value
    step, copy = path[0], _copy(data)
    copy[step] = put(data[step], path[1:], value) if path[1:] else value
    return copy


def without(data: Data, paths: Iterable[Path]) -> Data:
    """A copy that lacks these keys and members of lists."""
    for path in sorted(paths, reverse=True):
        holder = _copy(get(data, path[:-1]))
        del holder[path[-1]]
        data = put(data, path[:-1], holder)
    return data


def _copy(holder: Any) -> Any:
    """Libraries such as boto3 take a tuple for a list."""
    return list(holder) if isinstance(holder, tuple) else holder.copy()


def text_places(value: Any, path: Path) -> Iterator[Place]:
    """The texts in typed data whose shape the API checks, such as a block of a kind that we do not know."""
    if isinstance(value, str):
        yield Place(path)
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from text_places(each, (*path, at))
    elif isinstance(value, dict):
        for name in _READ:
            yield from text_places(value.get(name), (*path, name))
