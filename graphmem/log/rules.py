"""Which settings shaped each event: those logged before it, unless a rebuild has since applied later ones."""

from graphmem.log.view import View
from graphmem.model.events import SETTINGS_SESSION, Draft, Event, EventFilter
from graphmem.model.settings import Settings, settings_from
from graphmem.model.text import as_text

REBUILD_FIELD = "rebuild"
"""True in the fields of a setting that applies to every event before it too."""


def is_retroactive(logged: Draft | Event) -> bool:
    return logged.kind == "setting" and logged.fields.get(REBUILD_FIELD) is True


class Rules:
    def __init__(self, view: View) -> None:
        logged = view.events(EventFilter(session=SETTINGS_SESSION, kinds=["setting"]), newest_first=True)
        self._logged = [(event, as_text(payload)) for event, payload in view.payloads(logged)]
        self.rebuilt = next((event.seq for event, _ in self._logged if is_retroactive(event)), 0)
        """The `seq` of the last retroactive setting."""

    def text_at(self, seq: int) -> str:
        return next((text for event, text in self._logged if event.seq <= max(seq, self.rebuilt)), "{}")

    def at(self, seq: int) -> Settings:
        return settings_from(self.text_at(seq))

    @property
    def are_uniform(self) -> bool:
        """Whether the newest settings shaped every event."""
        newest = self._logged[0][0].seq if self._logged else 0
        return newest in (self.rebuilt, len(self._logged))
