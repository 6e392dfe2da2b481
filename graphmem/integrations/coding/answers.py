"""What the hook tells the agent. Each answer has a time limit, so a store cannot hold the agent up."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import TypeVar

from graphmem.context.brief import brief
from graphmem.context.recall import relevant_memories
from graphmem.log.isolation import IsolationScope
from graphmem.memory import Memory
from graphmem.model.errors import GraphmemError
from graphmem.session import binding_of

T = TypeVar("T")

CATCH_UP_SECONDS = 7.0
LATE_SECONDS = 3.0
"""After catching up for this long, there is time only for the brief."""
BRIEF_SECONDS = 10.0
UPDATE_SECONDS = 3.0
"""For reflection, and again for `refresh`. What is not done by then is left for the next brief."""
RECALL_SECONDS = 2.0
_REFLECTED_EVENTS = 500


def catch_up(store: str, namespace: str) -> float:
    """Drain waiting records for a limited time, and give the seconds taken. The brief reports any error."""
    began = time.monotonic()
    with suppress(GraphmemError, TimeoutError):
        _within(CATCH_UP_SECONDS, store, namespace, lambda memory: memory.seq)
    return time.monotonic() - began


def brief_for(store: str, namespace: str, session: str, *, is_late: bool = False) -> str:
    """If it `is_late`, it tells of what is logged so far, and waits for no more records."""

    def write(memory: Memory) -> str:
        log = binding_of(memory.session(session)).log
        if not (is_late and log.spool and (waiting := len(log.spool.waiting()))):
            return brief(_isolation(memory, session))
        so_far = brief(IsolationScope.of(log.view_as_it_is(), session, isolated=False))
        return f"This brief lacks the newest {waiting:,} recorded steps; a look-up finds them.\n{so_far}"

    return _within(BRIEF_SECONDS, store, namespace, write)


def memories_for(store: str, namespace: str, session: str, prompt: str) -> str:
    def find(memory: Memory) -> str:
        searcher = binding_of(memory.session(session)).searcher
        return relevant_memories(searcher, _isolation(memory, session), prompt)

    return _within(RECALL_SECONDS, store, namespace, find)


def bring_up_to_date(store: str, namespace: str, project: str) -> list[str]:
    """Reflect by rule, and then refresh. Gives what went wrong."""
    steps: dict[str, Callable[[Memory], object]] = {
        "reflection": lambda memory: memory.reflect(max_events=_REFLECTED_EVENTS),
        "refresh": lambda memory: memory.refresh(project, timeout=UPDATE_SECONDS / 2),
    }
    troubles = []
    for name, step in steps.items():
        try:
            _within(UPDATE_SECONDS, store, namespace, step)
        except Exception as error:  # noqa: BLE001 - the brief is worth having without it
            troubles.append(f"a brief went without {name}: {error}")
    return troubles


def _isolation(memory: Memory, session: str) -> IsolationScope:
    view = binding_of(memory.session(session)).log.view(only_to_read=True)
    return IsolationScope.of(view, session, isolated=False)


def _within(seconds: float, store: str, namespace: str, work: Callable[[Memory], T]) -> T:
    answer: Future[T] = Future()

    def attempt() -> None:
        try:
            with Memory.open(store, namespace=namespace) as memory:
                result = work(memory)
            answer.set_result(result)
        except Exception as error:  # noqa: BLE001 - raised again by `result`
            answer.set_exception(error)

    # A daemon, so that a store which is locked or does not answer cannot keep the process alive.
    Thread(target=attempt, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise TimeoutError(f"the store took over {seconds:g} s") from None
