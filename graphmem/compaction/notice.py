"""The words that begin a digest. They tell the model what happened, and us where a list resumes."""

import re
from typing import NamedTuple

from graphmem.model.ids import event_id

BRIDGE = "(My earlier steps are folded into memory.)"
"""Stands between the task and the digest, because some APIs want the roles to alternate."""

_NOTICE = re.compile(r"\[Folded into memory: events through e(\d{1,18})(?:, but for e(\d{1,18}) below)?\. ")


class Notice(NamedTuple):
    through: int
    """The last event that was folded."""
    kept: int | None = None
    """The first event of an earlier step that stays, after the digest."""
    asked: str = ""
    """The user's words that it quotes."""

    @property
    def resume(self) -> int:
        """The event before the first one that follows the digest."""
        return self.kept - 1 if self.kept else self.through

    def __str__(self) -> str:
        kept = f", but for {event_id(self.kept)} below" if self.kept else ""
        return (
            f"[Folded into memory: events through {event_id(self.through)}{kept}. "
            "memory_disclose opens any id, memory_grep searches all. Carry on.]"
        )


def read_notice(text: str) -> Notice | None:
    if not (found := _NOTICE.match(text)):
        return None
    asked = text.partition("\n")[2].partition("<memory>\n")[0]
    return Notice(int(found[1]), int(found[2]) if found[2] else None, asked)
