"""One set of memory tools, for any model and any host."""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from graphmem.context.scope import IsolationScope
from graphmem.evidence import trace
from graphmem.grep.matching import Matches, grep
from graphmem.log.isolation import IsolatedView
from graphmem.log.selection import Selection, names
from graphmem.log.view import View
from graphmem.model.errors import GraphmemError, InputError, StoreError
from graphmem.model.ids import event_id
from graphmem.model.text import one_line, to_json
from graphmem.rendering import lines
from graphmem.rendering.budget import TokenBudget
from graphmem.rules.recall import as_data
from graphmem.sandbox.running import run_python
from graphmem.search.query import Query
from graphmem.search.scope import scope_of
from graphmem.session import Session, binding_of
from graphmem.stores.user_cypher import run_query
from graphmem.tools import lookups
from graphmem.tools.repair import arguments_for, unfenced
from graphmem.tools.replies import Pager, Reply
from graphmem.tools.specs import FORMATS, SPECS, ToolSpec, instructions
from graphmem.tools.updating import DeltaRepair, id_of

_LEAST_BUDGET = 200
_MOST_OFFSET = 50_000
_HITS = 8
_TRACED_NODES = 200
_SECONDS = 20
_OUTPUT_CHARS = 1_000_000
_CYPHER_ROWS = 1_000
_ELSEWHERE = "Try other words, or grep. What you have never seen is not in memory: get it with another tool."
_REGEX_SYNTAX = frozenset('\\^$*+?()[]{}|"')


class MemoryTools:
    """The tools with which a model writes its state and looks things up, as one session.

    `only` names the tools to offer, `read_only` leaves out the one that writes, and `cypher` adds raw
    Cypher, which on Neo4j can see other namespaces. No reply takes more than `budget` tokens.
    """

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
        known = [spec.name for spec in SPECS]
        wanted = known if only is None else [only] if isinstance(only, str) else [*only]
        names("memory tool", wanted, known)
        if only is not None and "memory_cypher" in wanted and not cypher:
            raise InputError("memory_cypher is off; pass cypher=True to offer it")
        self._session = session
        self._log, self._searcher, self._isolated, _ = binding_of(session)
        self._pager = Pager(limit)
        self._specs = {
            spec.name: deepcopy(spec)
            for spec in SPECS
            if spec.name in wanted
            and (spec.read_only or not read_only)
            and (cypher or spec.name != "memory_cypher")
        }
        if "memory_cypher" in self:
            self._check_shared()

    def __iter__(self) -> Iterator[ToolSpec]:
        return iter(deepcopy([*self._specs.values()]))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._specs

    @property
    def instructions(self) -> str:
        """A few sentences for the system prompt."""
        return instructions(self._specs)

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
        try:
            if name not in self:
                raise InputError(f"there is no tool {one_line(repr(name), 60)}; use {', '.join(self._specs)}")
            given = dict(arguments) if isinstance(arguments, Mapping) else arguments
            checked = arguments_for(self._specs[name], given)
            answers: dict[str, Callable[..., Reply]] = {
                "memory_update": partial(self._update, key),
                "memory_disclose": self._disclose,
                "memory_search": self._search,
                "memory_grep": self._grep,
                "memory_trace": self._trace,
                "memory_python": self._python,
                "memory_cypher": self._cypher,
            }
            return answers[name](**checked)
        except StoreError:
            raise
        except GraphmemError as error:
            return self._pager.note(f"Error: {error}", error=True)

    def _update(self, key: str | None, add: Any = (), update: Any = (), remove: Any = ()) -> Reply:
        if not (add or update or remove):
            raise InputError('nothing to save; give add=[{"id": …, "type": …, "summary": …}]')
        whole = self._log.view()
        mender = DeltaRepair(self._view(whole), self._session.id, whole)
        added, updated = mender.states("add", add), mender.states("update", update)
        done = self._session.update(added, updated, [*map(id_of, remove)], partial=True, key=key)
        refused = [*mender.refused, *done.refused]
        changes = {"Added": done.added, "Updated": done.updated, "Removed": done.removed}
        changed = [id for ids in changes.values() for id in ids]
        report = [f"{what} {lines.names(ids)}." for what, ids in changes.items() if ids]
        written = whole.states_by_id([*done.added, *done.updated]).values()
        report += (lines.state_head(state) for state in written if state.cause)
        if refused:
            head = f"{len(changed)} saved, {len(refused)} refused. Correct and resend only what was refused."
            report = [head, *(f"- {one_line(str(each), 600)}" for each in refused), *report]
        return self._pager.note("\n".join(report), error=bool(refused), ids=changed)

    def _disclose(self, id: str = "", level: int = 0, page: int = 0, query: str | None = None) -> Reply:
        budget, count = self._pager.budget.tokens, self._pager.budget.count
        if not id:
            index = self._session.context(budget, query=query, count_tokens=count)
            return Reply(as_data(index.text), ids=index.ids)
        shown = self._session.disclose(
            self._id(id), level=level or None, page=page or None, budget=budget, count_tokens=count
        )
        following = dict(zip(("level", "page"), shown.next, strict=True)) if shown.next else None
        return Reply(as_data(shown.text), ids=(shown.id,), next=following)

    def _search(self, query: str, offset: int = 0) -> Reply:
        view = self._view()
        session = self._session.id if isinstance(view, IsolatedView) else None
        scope = scope_of(view, Selection.of({"session": session}))
        hits = self._searcher.search(view, Query(query), _bounded(offset) + _HITS + 1, scope)
        ending = "End." if hits else f"Nothing found. {_ELSEWHERE}"
        # A small model searches for the question itself, and takes finding it for progress.
        if len(hits) == 1 and any(
            hits[0].id == event_id(request.seq) for request in view.requests(1, session=self._session.id)
        ):
            ending = f"That is only the present request. {_ELSEWHERE}"
        return self._pager.rows([*lookups.hit_rows(view, hits)], offset, ending, most=_HITS)

    def _grep(self, pattern: str, offset: int = 0) -> Reply:
        view, most = self._view(), self._pager.budget.tokens // 4

        def scan(*, literal: bool) -> Matches:
            return grep(
                view,
                pattern,
                Selection.of({}),
                literal=literal,
                ignore_case=pattern.islower(),
                limit=_bounded(offset) + most + 1,
                timeout=_SECONDS,
            )

        # Models often mean `total($5)` as it stands, so text that fails as a regex is tried as text.
        try:
            matches = scan(literal=False)
        except InputError:
            if not (matches := scan(literal=True)):
                raise
        if not matches and not matches.partial and not _REGEX_SYNTAX.isdisjoint(pattern):
            matches = scan(literal=True)
        ending = "End." if matches else "No match. Try a shorter pattern, or search."
        if matches.partial and matches.partial.reason == "timeout":
            ending = f"Out of time. Go on in Python, with grep(pattern, first={matches.partial.first})."
        return self._pager.rows([*lookups.match_rows(view, matches, offset)], offset, ending, most=most)

    def _trace(self, id: str, impact: bool = False, offset: int = 0) -> Reply:
        view, walk = self._view(), trace.impact if impact else trace.trace
        graph = walk(view, self._id(id), depth=None, limit=_TRACED_NODES)
        alone = "Nothing rests on it." if impact else "It rests on nothing recorded."
        rows = [*lookups.trace_rows(view, graph)]
        return self._pager.rows(rows, offset, "End." if graph.edges else alone, most=_TRACED_NODES)

    def _python(self, code: str, offset: int = 0) -> Reply:
        ran = run_python(self._view(), self._searcher, unfenced(code), max_output=_OUTPUT_CHARS)
        return self._pager.text(ran.text or "No output. Print what you need.", offset)

    def _cypher(self, query: str, offset: int = 0) -> Reply:
        self._check_shared()
        log = self._log
        rows = run_query(
            log.store, log.namespace, unfenced(query), {}, timeout=_SECONDS, max_rows=_CYPHER_ROWS
        )
        cut = [f"Cut at {_CYPHER_ROWS} rows; use SKIP for the rest."] * rows.truncated
        return self._pager.text("\n".join([*map(to_json, rows), *cut]) or "No rows.", offset)

    def _view(self, whole: View | None = None) -> View:
        """What the session may see."""
        isolation = IsolationScope.of(whole or self._log.view(), self._session.id, isolated=self._isolated)
        return IsolatedView(isolation.view, isolation.session) if isolation.isolated else isolation.view

    def _id(self, given: str) -> str:
        """The id that was meant by `12`, `E12`, `[e12]` or an entity's bare name."""
        bare = given.strip(" \n\"'`[]#")
        guesses = (given, bare, bare.lower(), f"e{bare}", f"entity:{bare}")
        return next(iter(self._view().nodes(guesses)), given)

    def _check_shared(self) -> None:
        if isinstance(self._view(), IsolatedView):
            raise InputError(
                f"session {self._session.id!r} is isolated, but Cypher sees every session; leave cypher off"
            )


def _bounded(offset: int) -> int:
    if offset > _MOST_OFFSET:
        raise InputError(f"offset is at most {_MOST_OFFSET}; ask for something narrower")
    return offset
