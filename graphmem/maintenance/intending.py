"""Bracketing maintenance with its intent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from graphmem.log.intents import Command, Intent, record, unfinished
from graphmem.log.writer import Log


def pending(log: Log, command: Command) -> list[Intent]:
    return unfinished(log.view().head(), command)


def commit(log: Log, intent: Intent | None, replacing: Sequence[Intent]) -> None:
    log.store.write(log.namespace, partial(record, intent=intent, replacing=replacing))


@contextmanager
def intending(log: Log, command: Command) -> Iterator[None]:
    """For work that a second run does in full. After an error, as after a crash, the intent stays."""
    commit(log, intent := Intent(command), pending(log, command))
    yield
    commit(log, None, [intent])
