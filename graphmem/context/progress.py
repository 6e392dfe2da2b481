"""How far each session has read in its current request. It lives in memory only: reads never write."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from graphmem.context.pages import Position
from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.text import Payload
from graphmem.rendering.budget import TokenBudget

SESSIONS = 1_024
IDS_PER_REQUEST = 128
_LARGE_BYTES = 2**18


class Layout(NamedTuple):
    """What the starts of pages depend on."""

    budget: TokenBudget
    revised: int


@dataclass(frozen=True, slots=True)
class Progress:
    """The last page of one node that was disclosed."""

    level: int
    page: int
    next: tuple[int, int] | None
    """The level and page that follow."""
    starts: tuple[Position, ...]
    """Where each page of the level starts, as far as that is known."""
    layout: Layout
    span: tuple[str, int, int] | None
    """The event and the part of its payload, if the page showed raw output."""


@dataclass(slots=True)
class _Ledger:
    request: str | None
    progress: dict[str, Progress] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Disclosures:
    """Thread-safe and bounded. A node that is dropped from here merely starts again at its first step."""

    def __init__(self) -> None:
        self._ledgers: OrderedDict[tuple[str, str, int | None], _Ledger] = OrderedDict()
        self._lock = threading.Lock()
        self._large: tuple[tuple[str, bool], Payload] | None = None

    @contextmanager
    def of(self, isolation: IsolationScope) -> Iterator[dict[str, Progress]]:
        """The progress of the current request by id, oldest first, for one thread at a time."""
        key = isolation.view.namespace, isolation.session, isolation.view.last
        with self._lock:
            ledger = self._ledgers.pop(key, None)
            if ledger is None or ledger.request != isolation.request:
                ledger = _Ledger(isolation.request)
            self._ledgers[key] = ledger
            if len(self._ledgers) > SESSIONS:
                self._ledgers.popitem(last=False)
        with ledger.lock:
            yield ledger.progress
            for id in list(ledger.progress)[:-IDS_PER_REQUEST]:
                del ledger.progress[id]

    def payload(self, view: View, event: Event) -> Payload:
        """An event's payload. The last large one is kept, so that turning a page does not unpack it again."""
        if event.size < _LARGE_BYTES or event.forgotten:
            return view.payload(event)
        large, key = self._large, (event.sha256, event.binary)
        if large is None or large[0] != key:
            large = self._large = key, view.payload(event)
        return large[1]
