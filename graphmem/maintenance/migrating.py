"""Copying a namespace to another store. The target's last event says where to resume."""

from dataclasses import dataclass

from graphmem.ingest.batches import Progress
from graphmem.log.intents import Intent
from graphmem.log.redacting import tell_hooks
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.forgetting import finish_forgetting, forget
from graphmem.maintenance.intending import commit, intending, pending
from graphmem.maintenance.rebuilding import derive_again
from graphmem.maintenance.replica import replay
from graphmem.maintenance.scope import Wanted
from graphmem.model.errors import InputError, StoreError
from graphmem.model.events import EventFilter


@dataclass(frozen=True, slots=True)
class MigrateReport:
    """What one call of `Memory.migrate` did."""

    namespace: str
    copied: int
    already_there: int
    forgotten: int
    """Events of an earlier copy that the source has forgotten since, and the target now has too."""


def migrate(source: Log, target: Log, progress: Progress | None) -> MigrateReport:
    view = source.view(only_to_read=True)
    epoch, before = view.reader.head().epoch, target.view().seq()
    if any(intent.events for intent in pending(source, "forget")):
        raise StoreError(
            f"a forget in namespace {source.namespace!r} is unfinished, and its text would be copied; "
            "`graphmem forget` finishes it"
        )
    forgotten = _forgotten_since(view, target.view())
    if not view.seq():
        return MigrateReport(source.namespace, 0, 0, 0)
    with intending(target, "migrate"):
        if forgotten:
            forget(target, Wanted(ids=forgotten), dry_run=False)
        finish_forgetting(target)
        if 0 < before < Rules(view).rebuilt:
            # Once the log is copied, nothing else would say that its first part predates the rebuild.
            commit(target, Intent("rebuild"), pending(target, "rebuild"))
        reached = replay(view, target, progress)
        if view.reader.head().epoch != epoch:
            raise view.disturbed("migrated")
        if target.view().head().outdated or pending(target, "rebuild"):
            with intending(target, "rebuild"):
                derive_again(target, None)
        if target.spool:
            tell_hooks(target.spool, target.view().settings())
    return MigrateReport(source.namespace, reached - before, before, len(forgotten))


def _forgotten_since(source: View, target: View) -> list[str]:
    """Refuses a target whose log is not the beginning of the source's."""
    originals = source.events(EventFilter())
    forgotten = []
    for copy in target.events(EventFilter()):
        original = next(originals, None)
        if original is None or original.key != copy.key:
            raise InputError(
                f"namespace {target.namespace!r} of the target has an {copy.id} that is not the source's; "
                "migrate into an empty namespace"
            )
        if original.forgotten and not copy.forgotten:
            forgotten.append(copy.id)
    return forgotten
