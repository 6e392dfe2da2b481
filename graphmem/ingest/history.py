"""Importing one history file: a pass that parses and checks all of it, then a pass that writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from graphmem.formats.shape import Format, Parsed, Recovered, Run, WholeOutput
from graphmem.formats.source import Source
from graphmem.ingest.batches import Batches
from graphmem.ingest.drafting import Drafter
from graphmem.ingest.ingester import Ingester
from graphmem.ingest.parsed import ParsedParts
from graphmem.ingest.placement import Chain, Placement, place
from graphmem.ingest.recording import draft_of
from graphmem.ingest.report import Tally
from graphmem.ingest.routes import FileMatcher
from graphmem.log.entries import entry_of
from graphmem.log.view import View
from graphmem.messages.model import LeftOut, Notice, NotUnderstood, Part
from graphmem.model import limits
from graphmem.model.events import Draft
from graphmem.model.sizes import least_size
from graphmem.model.text import fingerprint

RunKey = str | int
"""A run's id, or else its position in the file."""

_Event = Part | Recovered | WholeOutput


@dataclass(slots=True)
class _Checked:
    run: Run
    drafter: Drafter
    chain: Chain = field(default_factory=Chain)


class HistoryImport:
    """`session` is the one that the user named. It is a prefix, unless the import has only one run."""

    def __init__(
        self,
        format: Format,
        view: View,
        parsed: ParsedParts,
        *,
        session: str | None,
        isolated: bool | None,
        alone: bool,
    ) -> None:
        self._format, self._view, self._parsed = format, view, parsed
        self._new_drafter = partial(Drafter, redactor=view.redactor(), was_logged=self._was_logged)
        self._prefix, self._isolated, self._alone = session or "", isolated, alone
        self._runs: dict[RunKey, _Checked] = {}

    def check(self, source: Source, tally: Tally) -> int:
        """Refuse the file if any of it cannot be logged, and give its number of events."""
        for key, run, part in self._parts(source):
            if key not in self._runs:
                self._runs[key] = _Checked(
                    run, self._new_drafter(self._scoped(run.id or "run"), seed=run.seed)
                )
            checked = self._runs[key]
            if isinstance(part, NotUnderstood):
                tally.not_understood[part.kind] += 1
            elif isinstance(part, LeftOut):
                tally.left_out[part.kind] += 1
            elif isinstance(part, Notice):
                tally.common_notice(source.name, part.text)
            elif isinstance(part, _Event):
                entry = entry_of(self._to_check(part, run, checked.drafter))
                _said(part).fields = entry.fields
                self._parsed.add(
                    (key, part), len(entry.data) + (least_size(entry.fields) if entry.fields else 0)
                )
                if run.id is None:
                    checked.chain.append(checked.drafter.chain)
        tally.damaged(source.name, source.damaged)
        if source.unfinished:
            tally.notice(source.name, f"line {source.unfinished} is unfinished, and left for the next import")
        empty = sum(key != 0 and not each.drafter.count for key, each in self._runs.items())
        self._runs = {key: each for key, each in self._runs.items() if each.drafter.count}
        if not self._runs:
            tally.notice(source.name, "it holds no messages")
        elif empty:
            tally.notice(source.name, f"runs that hold no messages, and so make no session: {empty}")
        self._alone &= sum(not each.run.subagent for each in self._runs.values()) == 1
        return self._events

    @property
    def _events(self) -> int:
        return sum(each.drafter.count for each in self._runs.values())

    def write(self, batches: Batches) -> None:
        drafters: dict[RunKey, Drafter] = {}
        ingesters: dict[RunKey, Ingester] = {}
        claimed: set[str] = set()
        for key, part in self._parsed.take(self._events):
            run = self._runs[key].run
            if key not in drafters:
                # A run without an id has ended, and must be whole before the next is placed.
                for ended in [each for each in ingesters if isinstance(each, int)]:
                    _finish(ingesters.pop(ended), batches)
                drafters[key] = self._drafter(self._runs[key], claimed, batches)
                claimed.add(session := drafters[key].session)
                is_placed = not run.id and session != self._prefix
                ingesters[key] = Ingester(None if is_placed else FileMatcher(batches.view, session))
            draft = self._draft(part, run, drafters[key])
            for each in ingesters[key].add(_said(part), draft):
                batches.add(*each)
        for ingester in ingesters.values():
            _finish(ingester, batches)

    def _parts(self, source: Source) -> Iterator[tuple[RunKey, Run, Parsed]]:
        """Each part with its run. A format that gives no run has one, known by its content."""
        run, position = Run(label=self._format.name), 0
        for part in self._format.read(source):
            if isinstance(part, Run):
                run, position = part, position + 1
            yield run.id or position, run, part

    def _to_check(self, event: _Event, run: Run, drafter: Drafter) -> Draft:
        """A run with an id needs no keys yet, and redaction can take only a large payload past its limit."""
        if not (run.id and isinstance(event, Part)) or len(event.payload) > limits.PAYLOAD_BYTES // 1_000:
            return self._draft(event, run, drafter)
        item = self._complete(event, run, drafter)
        drafter.count += 1
        return draft_of(item, drafter.session, "", isolated=False)

    def _draft(self, event: _Event, run: Run, drafter: Drafter) -> Draft:
        chain = drafter.chain
        draft = drafter.draft(self._complete(_said(event), run, drafter))
        if isinstance(event, Recovered) and run.id:
            drafter.chain = chain
        return replace(draft, payload=event.output) if isinstance(event, WholeOutput) else draft

    def _complete(self, item: Part, run: Run, drafter: Drafter) -> Part:
        if run.fields and not drafter.count:
            item = replace(item, fields=run.fields | item.fields)
        return replace(item, starts=self._scoped(item.starts)) if item.starts else item

    def _was_logged(self, key: str, link: str) -> bool:
        return bool(self._view.events_by_key([key, fingerprint(self._prefix, link)]))

    def _scoped(self, id: str) -> str:
        return f"{self._prefix}-{id}" if self._prefix else id

    def _drafter(self, checked: _Checked, claimed: set[str], batches: Batches) -> Drafter:
        run = checked.run
        isolated = run.isolated if self._isolated is None else self._isolated
        named = self._prefix if self._alone and not run.subagent else ""
        if run.id:
            return self._new_drafter(named or self._scoped(run.id), isolated=isolated)
        if named:
            placed = Placement(named, named, 0)
        else:
            placed = place(checked.chain, run.label, self._prefix, claimed, batches)
        return self._new_drafter(placed.session, isolated=isolated, seed=run.seed, key=placed.key)


def _said(event: _Event) -> Part:
    return event if isinstance(event, Part) else event.part


def _finish(ingester: Ingester, batches: Batches) -> None:
    for each in ingester.finish():
        batches.add(*each)
    batches.tally.report.unanswered_calls += ingester.unanswered
