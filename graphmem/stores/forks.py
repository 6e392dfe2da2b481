"""Keeping a store's connections out of a forked process.

A child that shares a socket garbles the parent's conversation. One that inherits a SQLite connection believes
that it holds the parent's locks, even on a new connection, and its commits are lost when the parent closes.
So connections are closed just before a fork, and each process then makes its own.
"""

import os
import threading
from collections.abc import Callable, Hashable
from weakref import WeakSet

from graphmem.model.errors import StoreError

_lock = threading.RLock()
_guards: "WeakSet[ForkGuard]" = WeakSet()
_inherited: set[Hashable] = set()


class ForkGuard:
    """Held around each use of a connection. A child is refused a `resource` in use at the fork."""

    def __init__(self, resource: Hashable, name: str, disconnect: Callable[[], None]) -> None:
        self.resource, self.disconnect = resource, disconnect
        self.users = 0
        self._name = name
        with _lock:
            _guards.add(self)

    @property
    def inherited(self) -> bool:
        """If so, the connections are the parent's, and must not even be closed."""
        return self.resource in _inherited

    def __enter__(self) -> None:
        if self.inherited:
            raise StoreError(
                f"this process was forked while its parent was using the store at {self._name}; "
                "fork when no thread is using it, or start processes with the 'spawn' method"
            )
        with _lock:
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with _lock:
            self.users -= 1


def _before() -> None:
    _lock.acquire()
    for guard in _guards:
        if not guard.users and not guard.inherited:
            guard.disconnect()


def _in_child() -> None:
    _inherited.update(guard.resource for guard in _guards if guard.users)
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_lock.release, after_in_child=_in_child)
