"""Copying a namespace to another store. The target's last event says where to resume."""

from dataclasses import dataclass

from graphmem.ingest.batches import Progress
from graphmem.log.redacting import tell_hooks
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.forgetting import forget
from graphmem.maintenance.rebuilding import derive_again
from graphmem.maintenance.replica import replay
from graphmem.maintenance.scope import Wanted
from graphmem.model.errors import InputError
from graphmem.model.events import EventFilter
from graphmem.stores.protocol import Changes, Transaction


@dataclass(frozen=True, slots=True)
class MigrateReport:
    """What one call of `Memory.migrate` did."""

    namespace: str
    copied: int
    already_there: int
    forgotten: int
    """Events of an earlier copy that the source has forgotten since, and the target now has too."""


def migrate(source: Log, target: Log, progress: Progress | None) -> MigrateReport:
    view = source.view()
    epoch, before = view.reader.head().epoch, target.view().seq()
    if forgotten := _forgotten_since(view, target.view()):
        forget(target, Wanted(ids=forgotten), dry_run=False)
    if 0 < before < Rules(view).rebuilt:
        # Recorded first, so that a later run finishes what an interruption leaves.
        target.store.write(target.namespace, _mark_outdated)
    reached = replay(view, target, progress)
    if view.reader.head().epoch != epoch:
        raise view.disturbed("migrated")
    if target.view().reader.head().outdated:
        derive_again(target, None)
    if target.spool:
        tell_hooks(target.spool, target.view().settings())
    return MigrateReport(source.namespace, reached - before, before, len(forgotten))


def _mark_outdated(transaction: Transaction) -> None:
    head = transaction.head()
    transaction.apply(Changes(head.at(head.seq, outdated=head.seq)))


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
