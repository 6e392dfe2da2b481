"""A memory: one namespace of a store."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import TracebackType
from typing import IO, Any, Self

from graphmem.formats.export import export
from graphmem.ingest.drain import drain
from graphmem.ingest.importing import ImportReport, import_file
from graphmem.log.corrections import correct, retire
from graphmem.log.selection import Time
from graphmem.log.spool import Spool
from graphmem.log.view import View
from graphmem.log.writer import Inbox, Log
from graphmem.maintenance.forgetting import ForgetReport, forget
from graphmem.maintenance.migrating import MigrateReport, migrate
from graphmem.maintenance.rebuilding import rebuild
from graphmem.maintenance.refreshing import RefreshReport, refresh
from graphmem.maintenance.scope import Wanted
from graphmem.maintenance.verifying import VerifyReport, verify
from graphmem.model.errors import InputError
from graphmem.model.settings import Settings, ToolRule
from graphmem.model.states import StateNode
from graphmem.model.text import check_name
from graphmem.reading import MemoryView
from graphmem.reflect.by_model import Reflection, Reflector, reflect_by_model
from graphmem.reflect.by_rule import reflect_by_rule
from graphmem.reflect.report import ReflectReport
from graphmem.rendering.budget import check_positive
from graphmem.search.hybrid import Searcher
from graphmem.search.indexing import IndexReport
from graphmem.search.models import Embedder, Embedding, Models, Reranker, Reranking
from graphmem.session import Session, Working
from graphmem.stores import DEFAULT_STORE, open_store
from graphmem.stores.named_queries import NamedQuery, named_queries
from graphmem.stores.user_cypher import Rows, run_query

StrPath = str | os.PathLike[str]


class Memory(MemoryView):
    """An agent's log, the typed state on top of it, and the graph between them. It is thread-safe."""

    def __init__(self, log: Log, working: Working, models: Models, *, owns_store: bool) -> None:
        """Use `Memory.open`."""
        store, name = log.store, log.namespace
        view = log.view_as_it_is()
        super().__init__(view, Searcher(view, store.vectors(name), *models, is_read_only=log.in_batch))
        self._models = models
        self._log = log
        self._working = working
        self._owns_store = owns_store

    @property
    def _view(self) -> View:
        self._log.catch_up(if_able=True)
        return self._log.view_as_it_is() if self._log.in_batch() else self._given

    @classmethod
    def open(
        cls,
        store: StrPath = DEFAULT_STORE,
        *,
        namespace: str = "default",
        embedder: StrPath | Embedder | None = None,
        reranker: StrPath | Reranker | None = None,
        create: bool = True,
        auth: tuple[str, str] | None = None,
        database: str | None = None,
        blobs: StrPath | None = None,
    ) -> Self:
        """Open the embedded store in a folder, or Neo4j at a `neo4j://` or `bolt://` URI.

        `embedder` and `reranker` are objects, or the names or folders of Hugging Face models, which
        are loaded when first needed. Without them no model is loaded, and search goes by keywords.

        Without `create`, a store that does not exist is an error. The rest is for Neo4j: `auth` and
        `database` default to `NEO4J_USERNAME`, `NEO4J_PASSWORD` and `NEO4J_DATABASE`, and `blobs` is where
        large payloads are kept, which the database records when it is first opened.
        """
        check_name("a namespace", namespace)
        models = Models(
            None if embedder is None else Embedding(embedder),
            None if reranker is None else Reranking(reranker),
        )
        spool = Spool(os.fspath(store), namespace, database)
        create = create or not spool.is_empty()
        opened = open_store(store, create=create, auth=auth, database=database, blobs=blobs)
        return cls(Log(opened, namespace, inbox=Inbox(spool, drain)), Working(), models, owns_store=True)

    def close(self) -> None:
        """Close the store. A memory that `namespace` gave leaves that to the one that was opened."""
        if self._owns_store:
            self._log.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Memory {self.name!r}>"

    def namespace(self, name: str) -> Self:
        """Another memory on the same connection. It costs nothing until it is written to."""
        return type(self)(
            self._log.in_namespace(check_name("a namespace", name)),
            self._working,
            self._models,
            owns_store=False,
        )

    def namespaces(self) -> list[str]:
        """The namespaces of this store that hold anything."""
        self._log.catch_up(if_able=True)
        return self._log.store.namespaces()

    def session(self, id: str, *, isolated: bool = False, parent: str | None = None) -> Session:
        """A new or resumed session. If `isolated`, it sees only itself. `parent` is the call it serves."""
        return Session(
            self._log,
            check_name("a session's id", id),
            self._working,
            self._searcher,
            isolated=isolated,
            parent=parent,
        )

    def batch(self) -> AbstractContextManager[None]:
        """Commit the block's writes together as it ends, or none of them if it raises.

        Events get their ids at once, and reads inside the block see them. The block holds the write lock, so
        keep it short. An inner batch is part of the outer, and another thread's writes wait for the end.

            with memory.batch():
                for line in lines:
                    session.message("user", line)
        """
        return self._log.batch()

    def configure(
        self,
        *,
        tool_rules: Sequence[ToolRule | Mapping[str, Any]] | None = None,
        entity_patterns: Sequence[str] | None = None,
        redact: bool | None = None,
        secret_patterns: Sequence[str] | None = None,
    ) -> Settings:
        """Replace the settings that are given, for every client of this namespace, from the next event on."""
        given = {
            "tool_rules": tool_rules,
            "entity_patterns": entity_patterns,
            "redact": redact,
            "secret_patterns": secret_patterns,
        }
        return self._log.configure({name: value for name, value in given.items() if value is not None})

    def correct(
        self,
        id: str,
        summary: str | None = None,
        *,
        content: str | None = None,
        type: str | None = None,
        valid_from: Time | None = None,
        valid_until: Time | None = None,
        done: bool | None = None,
    ) -> StateNode:
        """Supersede any state with the user's own version, and give that. What is not given is kept.

        A new `summary` drops the old `content`. What was derived from the state goes stale.

            memory.correct("home", "Lives in Bergen", valid_from="2025-06-01")
        """
        given = {"summary": summary, "content": content, "type": type, "done": done}
        changes = given | {"valid_from": valid_from, "valid_until": valid_until}
        return correct(self._log, id, {name: value for name, value in changes.items() if value is not None})

    def retire(self, id: str) -> StateNode:
        """Withdraw any state on the user's word. Its history stays, and reflection does not bring it back.

        What was derived from it goes stale.

            assert memory.retire("home").retired
        """
        return retire(self._log, id)

    def cypher(
        self,
        query: str,
        params: Mapping[str, Any] | None = None,
        *,
        timeout: float = 30,
        max_rows: int = 10_000,
    ) -> Rows:
        """Run read-only Cypher, or one of `queries()` by name. `$namespace` is always bound.

        On Neo4j a query sees every namespace unless it filters on that.
        """
        self._log.refuse_in_batch("cypher")
        self._log.catch_up(if_able=True)
        return run_query(self._log.store, self.name, query, params or {}, timeout=timeout, max_rows=max_rows)

    @staticmethod
    def queries() -> list[NamedQuery]:
        """The named queries that `cypher` knows."""
        return list(named_queries().values())

    def import_file(
        self,
        path: StrPath | IO[bytes],
        *,
        session: str | None = None,
        format: str | None = None,
        isolated: bool | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> ImportReport:
        """Log an agent's history, or graphmem's own export. What is already there is not added again.

        The format is recognised from the content. `progress` is told the events done and their total.
        """
        return import_file(
            self._log, path, session=session, format=format, isolated=isolated, progress=progress
        )

    def reflect(
        self, model: Reflector | None = None, *, max_events: int | None = None, max_tokens: int | None = None
    ) -> ReflectReport:
        """Turn what was logged since the last reflection into states. A later call resumes.

        Rules keep preferences, changes, checks and outcomes. A `model` then adds facts and decisions, and
        supersedes what has changed. It is a `graphmem.agent.Model`, or a function from a prompt to a reply.
        Each of the two stops after `max_events`, and no prompt is sent that would pass `max_tokens`.

        ```python
        report = memory.reflect(CommandModel(["claude", "-p"]), max_tokens=50_000)
        ```
        """
        for name, limit in (("max_events", max_events), ("max_tokens", max_tokens)):
            if limit is not None:
                check_positive(name, limit)
        if model is not None and not callable(model) and not hasattr(model, "respond"):
            raise InputError(f"{model!r} is no model; give a ChatModel, a CommandModel or a function")
        report = reflect_by_rule(self._log, max_events)
        return (
            report if model is None else report + reflect_by_model(self._log, model, max_events, max_tokens)
        )

    def reflection(self) -> Reflection:
        """The model's half of `reflect`, for a model that you call yourself.

        ```python
        reflection = memory.reflection()
        while reflection.prompt:
            reflection.apply(ask(reflection.prompt))
        ```
        """
        return Reflection(self._log)

    def index(
        self, *, rebuild: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> IndexReport:
        """Embed what is not yet embedded. Each batch is kept as it is done, so a later call resumes.

        `rebuild` starts again, for another model. `progress` is told the events done, and of how many.
        """
        self._log.refuse_in_batch("index")
        self._log.catch_up()
        return self._searcher.index(rebuild=rebuild, progress=progress)

    def refresh(self, folder: StrPath = ".", *, timeout: float | None = None) -> RefreshReport:
        """Compare the files under `folder` that states rest on with the disk, and log what has changed.

        A state whose text is gone goes stale, and one whose text is back is current again. After `timeout`
        seconds no further file is begun, and the report names those that were skipped.

            for id in memory.refresh("~/work/shop").stale:
                print(memory.get(id).cause)
        """
        return refresh(self._log, folder, timeout)

    def export(self, path: StrPath | IO[bytes], *, progress: Callable[[int, int], None] | None = None) -> int:
        """Write the log as JSON Lines, and give the number of events. Importing it gives the same graph."""
        return export(self._view, path, progress=progress)

    def verify(self, *, progress: Callable[[int, int], None] | None = None) -> VerifyReport:
        """Check every payload against its hash, and the graph against a replay of the log."""
        self._log.refuse_in_batch("verify")
        return verify(self._log, progress)

    def rebuild(self, *, progress: Callable[[int, int], None] | None = None) -> int:
        """Derive the graph again, with today's rules and settings. Gives the number of events."""
        self._log.refuse_in_batch("rebuild")
        return rebuild(self._log, progress)

    def migrate(
        self, target: "Memory", *, progress: Callable[[int, int], None] | None = None
    ) -> MigrateReport:
        """Copy the log into another memory, which is empty or an earlier copy. A second call resumes."""
        if not isinstance(target, Memory):
            raise InputError(f"the target must be a memory, not {type(target).__name__}; use Memory.open")
        for log in (self._log, target._log):
            log.refuse_in_batch("migrate")
        return migrate(self._log, target._log, progress)

    def forget(
        self,
        *ids: str,
        session: str | None = None,
        before: Time | None = None,
        everything: bool = False,
        dry_run: bool = False,
    ) -> ForgetReport:
        """Erase events, and all that holds their text, for good. What rested on them goes stale.

        Name events, requests or states by their `ids`; or a `session`, all that happened `before` a time, or
        both; or `everything` in the namespace but its settings. A `dry_run` only reports.
        Each call also finishes a forget that was interrupted, and one that names nothing does only that.
        """
        self._log.refuse_in_batch("forget")
        return forget(self._log, Wanted.of(ids, session, before, everything=everything), dry_run=dry_run)
