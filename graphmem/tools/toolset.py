"""One set of memory tools, for any model and any host."""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from graphmem.log.selection import names
from graphmem.model.errors import GraphmemError, InputError, StoreError
from graphmem.rendering.budget import TokenBudget
from graphmem.session import Session, binding_of
from graphmem.tools.builtin import check_shared
from graphmem.tools.declaring import Option, ToolContext, check_offered, offered
from graphmem.tools.replies import Pager, Reply
from graphmem.tools.specs import FORMATS, ToolSpec, instructions

_LEAST_BUDGET = 200
_PARTIAL = "Warning: this memory is only partly copied, so the answer may be incomplete.\n"


class MemoryTools:
    """The tools with which a model writes its state and looks things up, as one session.

    `only` names the tools to offer, `read_only` leaves out those that write, and `cypher` adds raw
    Cypher, which on Neo4j can see other namespaces. No reply takes more than `budget` tokens.
    """

    _options: tuple[Option, ...] = ()

    def __init__(
        self,
        session: Session,
        *,
        only: Collection[str] | None = None,
        read_only: bool = False,
        cypher: bool = False,
        budget: int = 2_000,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        limit = TokenBudget.of(budget, count_tokens)
        limit.require(_LEAST_BUDGET, "a tool's reply")
        known = [*offered([*self._options, "cypher"])]
        wanted = known if only is None else [only] if isinstance(only, str) else [*only]
        names("memory tool", wanted, known)
        if only is not None and "memory_cypher" in wanted and not cypher:
            raise InputError("memory_cypher is off; pass cypher=True to offer it")
        self._session = session
        self._pager, self._limit = Pager(limit), limit
        options: tuple[Option, ...] = (*self._options, "cypher") if cypher else self._options
        tools = offered(options, read_only=read_only)
        self._tools = {name: tool for name, tool in tools.items() if name in wanted}
        if "memory_cypher" in self:
            check_shared(ToolContext(session, self._pager))

    def __iter__(self) -> Iterator[ToolSpec]:
        return iter(deepcopy([tool.spec for tool in self._tools.values()]))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._tools

    @property
    def instructions(self) -> str:
        """A few sentences for the system prompt."""
        return instructions(self._tools)

    def schemas(self, format: str) -> list[dict[str, Any]]:
        """The `tools` of a request to `openai-chat`, `openai-responses` or `anthropic`."""
        names("format of tools", format, [*FORMATS])
        return [FORMATS[format](spec.name, spec.description, spec.parameters) for spec in self]

    def call(
        self, name: str, arguments: Mapping[str, Any] | str | None = None, *, key: str | None = None
    ) -> Reply:
        """Answer a model's call, without logging it. An update with a `key` is applied once.

        A mistake of the model's comes back as a reply. Only a failure of the store is raised.
        """
        if not binding_of(self._session).log.unfinished_migrate():
            return self._call(name, arguments, key, self._pager)
        rest = replace(self._limit, tokens=self._limit.tokens - self._limit.count(_PARTIAL))
        reply = self._call(name, arguments, key, Pager(rest))
        return replace(reply, text=_PARTIAL + reply.text)

    def _call(
        self, name: str, arguments: Mapping[str, Any] | str | None, key: str | None, pager: Pager
    ) -> Reply:
        try:
            check_offered(name, self._tools)
            given = dict(arguments) if isinstance(arguments, Mapping) else arguments
            return self._tools[name].call(ToolContext(self._session, pager, key), given)
        except StoreError:
            raise
        except GraphmemError as error:
            return pager.note(f"Error: {error}", error=True)
