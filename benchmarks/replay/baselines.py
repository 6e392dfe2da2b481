"""The policies that agents use without a memory."""

from benchmarks.replay.measure import size_of
from benchmarks.replay.runs import Message, blocks_of

_KEPT_RESULTS = 10
_MASK = "[output omitted]"


def full_history(messages: list[Message]) -> list[Message]:
    return messages


def mask_old_results(messages: list[Message]) -> list[Message]:
    left = _KEPT_RESULTS

    def masked(part: Message) -> Message:
        nonlocal left
        if part.get("role") != "tool" and part.get("type") != "tool_result":
            return part
        left -= 1
        return part if left >= 0 else part | {"content": _MASK}

    shown = []
    for message in reversed(messages):
        blocks = [masked(block) for block in reversed(blocks_of(message))][::-1]
        shown.append(message | {"content": blocks} if blocks else masked(message))
    return shown[::-1]


def sliding_window(messages: list[Message], budget: int) -> list[Message]:
    """The opening, and as many whole steps from the end as fit."""
    steps = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    if not steps:
        return messages
    sizes = [size_of(message) for message in messages]
    room = budget - sum(sizes[: steps[0]])
    start = next((at for at in steps if sum(sizes[at:]) <= room), steps[-1])
    return messages[: steps[0]] + messages[start:]
