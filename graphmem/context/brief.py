"""What an agent is told when its session starts, or has just been compacted."""

from collections.abc import Callable

from graphmem.context.render import Context
from graphmem.rendering.estimate import estimate_tokens
from graphmem.rules.recall import as_data

# Claude Code puts more than 10,000 characters in a file, and Codex does so past about 2,500 tokens.
_TOKENS = 1_700
_CHARS_PER_TOKEN = 4

_LOOKING_UP = (
    "This project's graphmem memory holds every earlier prompt, tool call and result in full. Before redoing "
    "work, look it up: memory_search finds by topic, memory_grep by exact text, and memory_disclose opens "
    "any id. Keep goals and decisions with memory_update."
)


def brief(context: Callable[..., Context]) -> str:
    """`context` is the session's method of that name."""
    return f"{_LOOKING_UP}\n{as_data(context(_TOKENS, count_tokens=_count).text)}"


def _count(text: str) -> int:
    return max(estimate_tokens(text), len(text) // _CHARS_PER_TOKEN)
