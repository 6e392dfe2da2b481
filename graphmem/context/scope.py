"""Which sessions a session sees: an isolated one only itself, and the others each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from graphmem.log.view import View


@dataclass(frozen=True, slots=True)
class IsolationScope:
    view: View
    session: str
    isolated: bool
    request: str | None
    """The session's current request."""

    @classmethod
    def of(cls, view: View, session: str, *, isolated: bool) -> Self:
        """`isolated` counts only until the session's first event has settled it."""
        for info in view.sessions([session]):
            if info.events:
                return cls(view, session, info.isolated, info.request)
        return cls(view, session, isolated, None)

    def visible(self, sessions: Iterable[str]) -> set[str]:
        """This session, and those of the given ones that it sees."""
        others = [] if self.isolated else sorted(set(sessions) - {self.session})
        # Isolation never changes, so a past view need not replay these sessions to know it.
        found = self.view.reader.sessions(others) if others else []
        return {self.session, *(info.id for info in found if not info.isolated)}
