"""Finding the calls that rest on nothing, or on something out of date."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal, NamedTuple

from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.graph import Edge
from graphmem.model.ids import entity_id
from graphmem.model.text import one_line
from graphmem.rules.arguments import USES_PER_CALL, Value, is_path, name_of, parts_of
from graphmem.rules.identifiers import is_opaque, own_identifiers
from graphmem.rules.provenance import RUNS_PER_CALL, Seen, best_source, creates
from graphmem.rules.spans import Wanted, entity_names, file_name, find, find_run, wanted
from graphmem.rules.tool_rules import folder_of

_CALLS_AT_ONCE = 200
_MENTIONS = 20_000
_NAMES_AN_ID = re.compile(r"(.*_)?(number|code|ref|reference|sku|key|token|sha|user(name)?)s?|.*ids?")
_NAMES_A_QUERY = re.compile(r"(.*_)?(pattern|query|regex|glob|expression)")
_NAMES_A_NEW_RESOURCE = re.compile(r"(new|out|output|dest|destination)(_.*)?")
_MISSING = re.compile(
    r"no such file|not found|not exist|can(no|')t (open|access|read|find|stat)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Finding:
    """A value in a call that deserves a second look."""

    id: str
    """Of the call."""
    kind: Literal["no_source", "superseded_source"]
    session: str
    tool: str
    argument: str
    value: str
    source: str | None = None
    """The superseded result. For `no_source`: where the agent itself had the value before, if it did."""
    by: str | None = None
    """The result that had superseded `source` when the call was made."""


class _Use(NamedTuple):
    """A value or a run of lines in a call, with the edge to its source."""

    call: Event
    value: Value
    edge: Edge | None
    lines: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return folder_of(self.call.arguments, self.call.fields)

    @property
    def wanted(self) -> Wanted:
        return wanted(self.value.text, self.folder)

    def finding(self, by: Event | None = None) -> Finding:
        call, value = self.call, self.value
        return Finding(
            call.id,
            "superseded_source" if by else "no_source",
            call.session,
            call.tool or "",
            value.argument,
            value.text,
            self.edge.target if self.edge else None,
            by.id if by else None,
        )


def audit(view: View, selection: Selection, *, limit: int | None) -> list[Finding]:
    """The first `limit` findings among the selected calls, in log order."""
    if "tool_call" not in (selection.where.kinds or ["tool_call"]):
        return []
    patterns = view.settings().entity_patterns
    pages = view.pages(replace(selection.where, kinds=["tool_call"]), size=_CALLS_AT_ONCE)
    calls = ([call for call in page if call.is_content and selection.admits(call)] for page in pages)
    found = (_Page(view, view.whole(page), patterns).findings() for page in calls)
    return list(islice(chain.from_iterable(found), limit))


class _Page:
    """Some calls, audited with a fixed number of reads."""

    def __init__(self, view: View, calls: Sequence[Event], patterns: Sequence[str]) -> None:
        self._view, self._calls, self._patterns = view, calls, patterns
        self._seen: dict[str, Seen] = {}

    def findings(self) -> list[Finding]:
        ids = [call.id for call in self._calls]
        edges: dict[str, list[Edge]] = defaultdict(list)
        for edge in self._view.edges(ids, ["USES"], "out", len(ids) * (USES_PER_CALL + RUNS_PER_CALL)):
            edges[edge.source].append(edge)
        self._read(edge.target for each in edges.values() for edge in each)
        uses = [use for call in self._calls for use in self._uses(call, edges[call.id])]
        suspects = [(use, None) for use in uses if self._is_made_up(use)] + self._outdated(uses)
        suspects.sort(key=lambda suspect: suspect[0].call.seq)
        asked = {
            id for use, _ in suspects for id in (use.call.id, use.edge.target if use.edge else None) if id
        }
        answers = self._view.edges(sorted(asked), ["RESULT_OF"], "in", _MENTIONS)
        self._read(edge.source for edge in answers)
        results = {edge.target: self._seen[edge.source] for edge in answers}
        return [use.finding(by) for use, by in suspects if _matters(use, results)]

    def _read(self, ids: Iterable[str]) -> None:
        events = self._view.events_by_id(set(ids) - self._seen.keys())
        for event, payload in self._view.payloads(self._view.whole([*events.values()])):
            parts = parts_of(event.arguments) if event.kind == "tool_call" else None
            self._seen[event.id] = Seen.of(event, payload, parts)

    def _uses(self, call: Event, edges: Sequence[Edge]) -> Iterator[_Use]:
        """An edge names its argument but not its value, so the text of its span tells which it is for."""
        parts = parts_of(call.arguments, self._patterns)
        itself = Seen.of(call, "", parts)
        spans = [(edge, self._seen[edge.target].text[edge.start : edge.end]) for edge in edges]
        for value in parts.values:
            use = _Use(call, value, None)
            spelled = use.wanted
            if value.use != "word" and not creates(itself, spelled):
                forms = (*spelled.forms, *spelled.tails, file_name(spelled))
                own = {text: edge for edge, text in spans if edge.argument == value.argument}
                yield use._replace(edge=next((own[form] for form in forms if form in own), None))
        quoted = [(argument, line) for argument, lines in parts.excerpts for line in lines]
        for edge, text in spans:
            shown = (line for argument, line in quoted if argument == edge.argument and line in text)
            if line := max(shown, key=len, default=""):
                yield _Use(call, Value(edge.argument or "", one_line(line), "argument"), edge, (line,))

    def _is_made_up(self, use: _Use) -> bool:
        if use.lines or (use.edge and not use.edge.echo):
            return False
        if use.edge and creates(self._seen[use.edge.target], use.wanted):
            return False
        text, name = use.value.text, name_of(use.value.argument)
        if _NAMES_A_QUERY.fullmatch(name) or _NAMES_A_NEW_RESOURCE.fullmatch(name):
            return False
        if is_path(text):
            cwd = use.call.fields.get("cwd")
            return not f"{cwd}/".startswith(f"{text.rstrip('/')}/")
        # `one_way` and `ACTIVE` come from a tool's schema, which is not in the log.
        return is_opaque(text) or bool(
            _NAMES_AN_ID.fullmatch(name) or text in own_identifiers(text, self._patterns)
        )

    def _outdated(self, uses: Sequence[_Use]) -> list[tuple[_Use, Event | None]]:
        """Each use that only superseded results bear out, with the result that had replaced its source."""
        sourced = [(use, self._seen[use.edge.target].event) for use in uses if use.edge and not use.edge.echo]
        answers = self._answers(source for _, source in sourced)
        suspects = [(use, by) for use, source in sourced if (by := _successor(source, use.call, answers))]
        entities = [[*map(entity_id, entity_names(use.wanted, use.folder))] for use, _ in suspects]
        mentions: dict[str, list[str]] = defaultdict(list)
        for edge in self._view.edges(list({*chain(*entities)}), ["MENTIONS"], "in", _MENTIONS):
            mentions[edge.target].append(edge.source)
        self._read(chain((by.id for _, by in suspects), *mentions.values()))
        answers = self._answers(seen.event for seen in self._seen.values()) if suspects else {}
        outdated: list[tuple[_Use, Event | None]] = []
        for (use, by), names in zip(suspects, entities, strict=True):
            others = (self._seen.get(id) for id in {by.id, *chain(*(mentions[name] for name in names))})
            standing = [
                seen
                for seen in others
                if seen and _knew(use.call, seen.event) and not _successor(seen.event, use.call, answers)
            ]
            if not _holds(use, standing):
                outdated.append((use, by))
        return outdated

    def _answers(self, results: Iterable[Event]) -> dict[str, list[Event]]:
        keys = list({result.topic for result in results if result.topic})
        return self._view.touching(keys)


def _successor(result: Event, call: Event, answers: dict[str, list[Event]]) -> Event | None:
    """The result that stood in the place of this one when the call was made."""
    same_key = answers.get(result.topic or "", [])
    known = bisect_left(same_key, call.seq, key=lambda answer: answer.seq)
    newest = same_key[known - 1] if known else result
    if newest.id == result.id or (result.error and newest.seq < result.seq):
        return None
    return newest


def _knew(call: Event, event: Event) -> bool:
    return event.seq < call.seq and (event.session == call.session or not (call.isolated or event.isolated))


def _holds(use: _Use, candidates: Sequence[Seen]) -> bool:
    if use.lines:
        return any(find_run(use.lines, 0, seen.text) for seen in candidates)
    source = best_source(use.wanted, candidates)
    return source is not None and source.standing.is_real


def _matters(use: _Use, results: Mapping[str, Seen]) -> bool:
    """Guessing a path is how one explores, so not every guess is a finding. `results` are by their call."""
    if use.lines or not is_path(use.value.text):
        return True
    result = results.get(use.call.id)
    if use.value.use == "operand":
        # Much in a command only looks like a path.
        return result is not None and _missed(use, result)
    tried = results.get(use.edge.target) if use.edge and use.edge.echo else None
    return tried is None or tried.event.error or _missed(use, tried)


def _missed(use: _Use, result: Seen) -> bool:
    return any(_MISSING.search(line) and find(use.wanted, line) for line in result.text.splitlines())
