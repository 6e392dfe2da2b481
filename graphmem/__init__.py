"""graphmem: the memory of an agent that works longer than its context window."""

from importlib import import_module

# Names load on first use, and even `typing` is not imported, so that a hook can start fast.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from graphmem.memory import Memory
    from graphmem.model.errors import (
        ConflictError,
        DeltaError,
        GraphmemError,
        InputError,
        ModelError,
        NotFoundError,
        QueryError,
        StoreError,
    )
    from graphmem.model.events import Event
    from graphmem.model.settings import Resource, Thing, ToolRule
    from graphmem.model.states import Quote, State, StateNode
    from graphmem.reading import MemoryView
    from graphmem.search.local import LocalEmbedder
    from graphmem.session import Session
    from graphmem.threaded import Threaded
    from graphmem.tools.toolset import MemoryTools

__all__ = [
    "ConflictError",
    "DeltaError",
    "Event",
    "GraphmemError",
    "InputError",
    "LocalEmbedder",
    "Memory",
    "MemoryTools",
    "MemoryView",
    "ModelError",
    "NotFoundError",
    "QueryError",
    "Quote",
    "Resource",
    "Session",
    "State",
    "StateNode",
    "StoreError",
    "Thing",
    "Threaded",
    "ToolRule",
]

_MODULES = {
    "Event": "model.events",
    "LocalEmbedder": "search.local",
    "Memory": "memory",
    "MemoryTools": "tools.toolset",
    "MemoryView": "reading",
    "Quote": "model.states",
    "Session": "session",
    "State": "model.states",
    "StateNode": "model.states",
    "Resource": "model.settings",
    "Thing": "model.settings",
    "Threaded": "threaded",
    "ToolRule": "model.settings",
} | {name: "model.errors" for name in __all__ if name.endswith("Error")}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'graphmem' has no attribute {name!r}")
    return getattr(import_module(f"graphmem.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
