"""Importing graphmem's own export, which keeps ids, keys and times, and so rebuilds the same graph."""

from collections import defaultdict
from collections.abc import Iterator
from struct import iter_unpack

from graphmem.formats.records import NAME, VERSION, draft_of
from graphmem.formats.source import Source
from graphmem.ingest.batches import Batches
from graphmem.ingest.report import Tally
from graphmem.log.deltas import cited_by
from graphmem.log.entries import entry_of
from graphmem.log.redacting import redacted_entry
from graphmem.log.rules import is_retroactive
from graphmem.log.view import View
from graphmem.messages.content import expect
from graphmem.model.errors import InputError
from graphmem.model.events import Draft, EventFilter
from graphmem.model.ids import event_id, label_of, seq_of
from graphmem.model.settings import settings_from
from graphmem.model.text import as_text

_NOT_A_CALL, _WAITING, _ANSWERED = range(3)


def recognise(source: Source) -> bool:
    return isinstance(source.first, dict) and source.first.get("format") == NAME


class Replay:
    def __init__(self, view: View) -> None:
        self._view = view
        self._rebuilt: Draft | None = None
        """The export's last retroactive setting."""

    def check(self, source: Source, tally: Tally) -> int:
        """Refuse an export that is damaged, or of another log. Give its number of events."""
        logged = self._view.events(EventFilter())
        redactor = self._view.redactor()
        calls = bytearray([_NOT_A_CALL])
        keys, isolated = _Keys(), dict[str, bool]()
        for draft in _drafts(source):
            entry = entry_of(draft)
            keys.add(draft.key)
            if draft.kind != "setting" and draft.isolated > isolated.setdefault(
                draft.session, draft.isolated
            ):
                raise InputError(f"session {draft.session!r} becomes isolated after its first event")
            _check_references(draft, calls)
            _check_payload(draft)
            self._rebuilt = draft if is_retroactive(draft) else self._rebuilt
            if (event := next(logged, None)) is None:
                if redacted_entry(entry, redactor) is not entry:
                    raise InputError(
                        f"{event_id(len(calls) - 1)} holds a secret, and namespace {self._view.namespace!r} "
                        "redacts; an export is replayed as it is, so import it into an empty namespace"
                    )
                continue
            gone = event.forgotten or draft.forgotten
            if event.key != draft.key or not (gone or event.sha256 == entry.digest):
                raise InputError(
                    f"namespace {self._view.namespace!r} holds another log, with a different {event.id}; "
                    "import into an empty namespace"
                )
            if draft.forgotten and not event.forgotten:
                tally.notice(source.name, f"{event.id} is forgotten in the export, but not in this namespace")
        if keys.repeat():
            raise InputError("two of its events have the same key; export again")
        if self._rebuilt and 0 < self._view.seq() < (self._rebuilt.seq or 0):
            tally.notice(source.name, "it was rebuilt after this namespace's last event, so rebuild this too")
        tally.report.unanswered_calls += calls.count(_WAITING)
        return len(calls) - 1

    def write(self, source: Source, batches: Batches) -> None:
        for draft in _drafts(source):
            if self._rebuilt and (draft.seq or 0) < (self._rebuilt.seq or 0):
                draft.rules = as_text(self._rebuilt.payload)
            batches.add(draft)


class _Keys:
    """Packed, since a log may have millions."""

    def __init__(self) -> None:
        self._by_start: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, key: str) -> None:
        self._by_start[key[:2]] += bytes.fromhex(key)

    def repeat(self) -> bool:
        return any(len({*iter_unpack("16s", keys)}) * 16 < len(keys) for keys in self._by_start.values())


def _drafts(source: Source) -> Iterator[Draft]:
    records = (expect(record, dict, "a record") for record in source.records())
    header = next(records, {})
    version = header.get("version")
    if header.get("format") != NAME or not isinstance(version, int) or version < 1:
        raise InputError("it does not begin with the header of a graphmem export")
    if version > VERSION:
        raise InputError(
            f"the export has version {version}, and this graphmem reads {VERSION}; upgrade graphmem"
        )
    count = 0
    for record in records:
        if record.get("end"):
            if record.get("events") != count:
                raise InputError(f"the export should have {record.get('events')} events, but has {count}")
            if next(records, None) is not None or source.unfinished:
                raise InputError(
                    "there is more after the export's closing record; import one export at a time"
                )
            return
        draft, count = draft_of(record), count + 1
        if draft.seq != count:
            raise InputError(
                f"{event_id(count)} should come next, but this has seq {draft.seq}; export again"
            )
        yield draft
    raise InputError(f"the export is cut short after {count} events: it has no closing record; export again")


def _check_references(draft: Draft, calls: bytearray) -> None:
    """`calls` has the standing of each earlier event, by `seq`."""
    for id in filter(None, (draft.call, draft.parent)):
        if label_of(id) != "Event" or seq_of(id) >= len(calls) or calls[seq_of(id)] == _NOT_A_CALL:
            raise InputError(f"it refers to {id!r}, which is not an earlier tool call")
    if draft.call:
        calls[seq_of(draft.call)] = _ANSWERED
    calls.append(_WAITING if draft.kind == "tool_call" else _NOT_A_CALL)


def _check_payload(draft: Draft) -> None:
    if draft.kind == "setting":
        settings_from(as_text(draft.payload))
    elif draft.kind == "state_delta" and not draft.forgotten:
        for id in cited_by(draft.payload):
            if label_of(id) != "Event" or seq_of(id) >= (draft.seq or 0):
                raise InputError(f"its delta cites {id!r}, which is not an earlier event")
