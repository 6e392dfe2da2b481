"""Sessions as a model reads and writes them: a long random id goes by its start."""

import re
from collections import Counter
from functools import cached_property

from graphmem.log.isolation import IsolationScope
from graphmem.model.errors import NotFoundError
from graphmem.model.events import REFLECTION_SESSION, SETTINGS_SESSION
from graphmem.model.text import one_line
from graphmem.rendering import lines
from graphmem.rules import disk_reads

_RANDOM = re.compile(r"([\da-f]{8})(?:(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{8,})|-[\da-f]{10}$")
"""A UUID, a long hexadecimal number, or the hash that ends the name of an imported run."""
_CURRENT = ("current", "this", "now", "mine", "self")
_PREVIOUS = ("previous", "last")
_LISTED = 8


class SessionNames:
    """Knows only the sessions that the reader may look up."""

    def __init__(self, isolation: IsolationScope) -> None:
        self._isolation = isolation

    def label(self, id: str) -> str:
        return "this session" if id == self._isolation.session else f"session {lines.name(self.short(id))}"

    def short(self, id: str) -> str:
        return self._short.get(id, id) if _RANDOM.search(id) else id

    def find(self, given: str) -> str:
        """The session with this id or short name, or the only one that starts or ends so."""
        if given in self._short or given == self._isolation.session:
            return given
        name = (
            re.sub(r"(?i)^session[ :=]+|\s+session$", "", given.strip()).strip(" \"'`…").removesuffix("...")
        )
        folded = name.casefold()
        forms = {id: (id.casefold(), short.casefold()) for id, short in self._short.items()}
        found = [id for id, each in forms.items() if folded in each]
        if not found and folded in _CURRENT:
            return self._isolation.session
        if not found and folded in _PREVIOUS:
            found = self._previous()
        if not found and folded:
            found = [id for id, each in forms.items() if any(form.startswith(folded) for form in each)]
            # A subagent's session is named after the one that started it.
            found = [id for id in found if id.rpartition("/")[0] not in found]
            found = found or [id for id, each in forms.items() if each[1].endswith(f"/{folded}")]
        if len(found) == 1:
            return found[0]
        if self._isolation.isolated:
            raise NotFoundError(
                f"session {self._isolation.session!r} is isolated, and sees no other; use current"
            )
        problem = "several sessions match" if found else "no session matches"
        latest = [self._short[id] for id in found or self._short][:_LISTED]
        raise NotFoundError(f"{problem} {one_line(given, 60)!r}; use {lines.names(['current', *latest])}")

    def _previous(self) -> list[str]:
        """The other session in which something happened last, whatever the order of imports."""
        view, own = self._isolation.view, self._isolation.session
        others = (
            each
            for each in view.sessions()
            if each.id not in (own, SETTINGS_SESSION, REFLECTION_SESSION, disk_reads.SESSION)
            and not each.parent
            and not each.isolated
        )
        ends = view.events_by_id(f"e{each.last_seq}" for each in others).values()
        return [event.session for event in sorted(ends, key=lambda event: (event.time, event.seq))[-1:]]

    @cached_property
    def _short(self) -> dict[str, str]:
        """By id, the latest first. Sessions that would share a short name keep their ids."""
        sessions = sorted(self._isolation.view.sessions(), key=lambda each: -each.last_seq)
        short = {each.id: _RANDOM.sub(r"\1", each.id) for each in sessions if each.id != SETTINGS_SESSION}
        uses = Counter(short.values())
        return {id: name if uses[name] == 1 else id for id, name in short.items()}
