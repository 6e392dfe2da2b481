"""Draining the queue of hook records into the log.

A record is removed only after its events are committed, under keys that it alone decides. So a crash, or a
second process that takes the same records at the same time, changes neither their number nor their order.
"""

from dataclasses import replace
from pathlib import Path

from graphmem.formats.hooks import read_hook
from graphmem.ingest.batches import BATCH_BYTES, BATCH_EVENTS
from graphmem.ingest.drafting import Drafter
from graphmem.ingest.index import HOOK_FIELD
from graphmem.ingest.ingester import Ingester
from graphmem.ingest.routes import HookMatcher
from graphmem.log.redacting import tell_hooks
from graphmem.log.spool import Spool, time_of
from graphmem.log.view import redactor_of
from graphmem.log.writer import Log
from graphmem.messages.model import Part
from graphmem.model.errors import StoreError
from graphmem.model.events import Draft
from graphmem.model.text import check_name, to_time
from graphmem.rules.redaction import Redactor


def drain(spool: Spool, log: Log) -> None:
    """Log all that is waiting. If the store fails, the rest goes on waiting."""
    try:
        _Drain(spool, log).run()
    except OSError as error:
        raise StoreError(f"cannot take in what hooks recorded: {error}") from error


class _Drain:
    def __init__(self, spool: Spool, log: Log) -> None:
        self._spool, self._log = spool, log
        self._settings = log.view().settings()
        self._batch: dict[str, list[Draft]] = {}
        self._matchers: dict[str, HookMatcher] = {}
        self._size = 0

    def run(self) -> None:
        # Another machine may have changed the setting.
        tell_hooks(self._spool, self._settings)
        for path in self._spool.waiting():
            try:
                record = Path(path).read_bytes()
                parts = _parts(path, record, redactor_of(self._settings))
            except FileNotFoundError:
                continue
            except Exception as error:  # noqa: BLE001 - no record may hold up the rest
                self._spool.set_aside(path, str(error))
                continue
            is_message = bool(parts) and parts[0][0].kind == "message"
            if is_message:
                self._flush()
            drafts = self._new_drafts(parts)
            # If it is gone, another process has settled it, and may have logged later prompts since.
            if is_message and not (drafts and Path(path).exists()):
                self._spool.remove([path])
                continue
            self._batch[path] = drafts
            self._size += len(record)
            if len(self._batch) >= BATCH_EVENTS or self._size >= BATCH_BYTES:
                self._flush()
        self._flush()

    def _new_drafts(self, parts: list[tuple[Part, Draft]]) -> list[Draft]:
        if not parts:
            return []
        session = parts[0][1].session
        if session not in self._matchers:
            self._matchers[session] = HookMatcher(self._log.view(), session)
        ingester = Ingester(self._matchers[session])
        settled = [*(each for part, draft in parts for each in ingester.add(part, draft)), *ingester.finish()]
        return [draft for draft, is_logged in settled if not is_logged]

    def _flush(self) -> None:
        batch, self._batch, self._size = self._batch, {}, 0
        self._write(batch)

    def _write(self, batch: dict[str, list[Draft]]) -> None:
        try:
            self._log.append([draft for drafts in batch.values() for draft in drafts])
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - no record may hold up the rest
            for path, drafts in batch.items():
                if len(batch) == 1:
                    self._spool.set_aside(path, str(error))
                else:
                    self._write({path: drafts})
        self._spool.remove(list(batch))


def _parts(path: str, record: bytes, redactor: Redactor) -> list[tuple[Part, Draft]]:
    session, items = read_hook(record)
    check_name("a session's id", session)
    drafter, at = Drafter(session, redactor, seed=Path(path).name), to_time(time_of(path))
    parts = (replace(item, at=at, fields=item.fields | {HOOK_FIELD: True}) for item in items)
    return [(part, drafter.draft(part)) for part in parts]
