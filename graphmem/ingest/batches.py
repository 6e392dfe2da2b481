"""Writing drafts in transactions of bounded size."""

from collections.abc import Callable, Sequence

from graphmem.ingest.report import Tally
from graphmem.log.writer import Log
from graphmem.model.events import Draft

Progress = Callable[[int, int], None]

BATCH_EVENTS = 1_000
BATCH_BYTES = 8 * 2**20


class Batches:
    def __init__(self, log: Log, tally: Tally, total: int, progress: Progress | None) -> None:
        self.view = log.view()
        self.tally = tally
        self._log, self._total, self._progress = log, total, progress
        self._drafts: list[Draft] = []
        self._size = self._logged = 0

    def add(self, draft: Draft, is_logged: bool = False) -> None:
        self.tally.count(draft)
        if is_logged:
            self._logged += 1
        else:
            self._drafts.append(draft)
            self._size += len(draft.payload) + (len(repr(draft.fields)) if draft.fields else 0)
        if len(self._drafts) + self._logged >= BATCH_EVENTS or self._size >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._drafts and not self._logged:
            return
        report = self.tally.report
        added = 0
        for draft, (event, new) in zip(self._drafts, self._log.append(self._drafts), strict=True):
            added += new
            if event.session != draft.session:
                # Another import logged the same opening after this run was placed.
                self.tally.notice(draft.session, f"some of its events are in session {event.session}")
        report.added += added
        report.already_there += len(self._drafts) - added + self._logged
        self._drafts, self._size, self._logged = [], 0, 0
        if self._progress:
            self._progress(report.events, self._total)

    def holders(self, keys: Sequence[str]) -> dict[str, tuple[str, int | None]]:
        """The session and `seq` of each key that is taken. A draft that is still waiting has no `seq`."""
        wanted = set(keys)
        waiting = {draft.key: (draft.session, None) for draft in self._drafts if draft.key in wanted}
        logged = self.view.events_by_key(keys)
        return {**waiting, **{key: (event.session, event.seq) for key, event in logged.items()}}
