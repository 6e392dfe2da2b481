"""The one rule that says which call a result answers."""

from collections.abc import Iterable, Sequence

from graphmem.messages.model import Part

Position = tuple[int, int]
"""That of a message in its list, and that of a part in the message."""


def pair(messages: Iterable[Sequence[Part]]) -> dict[Position, Position]:
    """The call of each result that has one."""
    waiting: list[tuple[Position, Part]] = []
    calls = {}
    for at, parts in enumerate(messages):
        for index, part in enumerate(parts):
            if part.kind == "tool_call":
                waiting.append(((at, index), part))
            elif part.kind == "tool_result":
                found = call_of(part, [(position[0], call) for position, call in waiting])
                if found is not None:
                    calls[at, index] = waiting.pop(found)[0]
    return calls


def call_of(result: Part, waiting: Sequence[tuple[int, Part]]) -> int | None:
    """The first fitting call of the latest message that has one. Ids repeat, and some calls go unanswered."""
    fitting = [
        (-position, at)
        for at, (position, call) in enumerate(waiting)
        if (call.call_id == result.call_id if result.call_id else result.tool in (None, call.tool))
    ]
    return min(fitting)[1] if fitting else None
