"""How a memory tool is declared: its signature is its schema, and its docstring its description."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from graphmem.log.isolation import IsolationScope
from graphmem.model.errors import InputError
from graphmem.model.text import one_line
from graphmem.session import Session, binding_of
from graphmem.tools.repair import Repair, arguments_for
from graphmem.tools.replies import Pager, Reply
from graphmem.tools.specs import ToolSpec, spec_of

Option = Literal["cypher", "mcp"]


class ToolContext:
    """What one call of a tool works with. It is the first parameter of every tool."""

    def __init__(self, session: Session, pager: Pager, key: str | None = None) -> None:
        self.session, self.pager = session, pager
        self.key = key
        """Makes a write that is tried again count once."""
        self.log, self.searcher, self._isolated, _ = binding_of(session)

    @cached_property
    def isolation(self) -> IsolationScope:
        return IsolationScope.of(self.log.view(), self.session.id, isolated=self._isolated)

    def id(self, given: str) -> str:
        """The id that was meant by `12`, `E12`, `[e12]` or an entity's bare name."""
        bare = given.strip(" \n\"'`[]#")
        guesses = (given, bare, bare.lower(), f"e{bare}", f"entity:{bare}")
        return next(iter(self.isolation.view.nodes(guesses)), given)


@dataclass(frozen=True, slots=True)
class DeclaredTool:
    spec: ToolSpec
    function: Callable[..., Reply]
    needs: Option | None
    repair: Repair | None

    def call(self, context: ToolContext, given: Any) -> Reply:
        return self.function(context, **arguments_for(self.spec, given, self.repair))


TOOLS: dict[str, DeclaredTool] = {}
"""By name, in the order that a model reads them."""


def memory_tool(
    *, writes: bool = False, needs: Option | None = None, repair: Repair | None = None
) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    """Declare a function as a tool of `MemoryTools`, and so of the MCP server and every adapter.

    A tool that `needs` an option is offered only with it. `repair` corrects mistakes in the arguments that
    are particular to this tool, before they are checked.
    """

    def declare(function: Callable[..., Reply]) -> Callable[..., Reply]:
        _context, *parameters = inspect.signature(function).parameters.values()
        spec = spec_of(function, parameters, read_only=not writes)
        TOOLS[spec.name] = DeclaredTool(spec, function, needs, repair)
        return function

    return declare


def offered(options: Collection[Option], *, read_only: bool = False) -> dict[str, DeclaredTool]:
    return {
        name: tool
        for name, tool in TOOLS.items()
        if tool.needs in (None, *options) and (tool.spec.read_only or not read_only)
    }


def check_offered(name: object, names: Collection[str]) -> None:
    if not isinstance(name, str) or name not in names:
        raise InputError(f"there is no tool {one_line(repr(name), 60)}; use {', '.join(names)}")
