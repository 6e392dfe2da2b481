"""Real agents' tool calls with their results, to be written one at a time."""

import secrets
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.scale.measuring import apart
from graphmem import Event, Memory
from graphmem.model.text import as_text


class Call(NamedTuple):
    session: str
    tool: str
    arguments: str
    output: str

    def write(self, memory: Memory) -> Event:
        return memory.session(self.session).tool(self.tool, self.arguments, self.output)


def new_calls(data: Path, count: int) -> list[Call]:
    """Respelled anew each time, or a memory kept from an earlier run would have their text already."""
    return apart(_calls, data, count, secrets.randbits(32))


def _calls(data: Path, count: int, seed: int) -> list[Call]:
    waiting = {}
    found: list[Call] = []
    for draft in islice(corpus.drafts(data, seed), 1_000 * count):
        if draft.kind == "tool_call":
            waiting[draft.key] = draft
        elif call := waiting.pop(draft.call or "", None):
            session = f"{seed}-{draft.session}"
            found.append(Call(session, call.tool or "tool", as_text(call.payload), as_text(draft.payload)))
            if len(found) == count:
                return found
    raise SystemExit(f"too few tool calls: the data folder needs some of {', '.join(corpus.AGENTS)}")
