"""Search hits as rows for a model to read: the words that answer, and what came of a step."""

from collections.abc import Iterator, Sequence

from graphmem.model.events import Event, EventFilter
from graphmem.model.states import StateNode
from graphmem.model.text import as_text, one_line
from graphmem.rendering import lines
from graphmem.rules.recall import without_recalled
from graphmem.search.excerpts import Excerpter
from graphmem.search.query import Query
from graphmem.search.ranking import Hit, Hits
from graphmem.search.work import has_failed, is_statement
from graphmem.tools.lookups import Heads, code_near, readable_calls
from graphmem.tools.replies import Row

# In characters, for the first hit. Later ones get less, down to half.
_STATEMENT, _OUTPUT, _CONCLUSION = 800, 450, 220
_HALVED_AT = 8
_FOLLOWED = 6
_NAMED = 3
# The line above a result gives a call of this size.
_NAMED_CALL_BYTES = 100
_LARGEST_BYTES = 2**21


class HitRows:
    """The rows of one reply. Whatever they bring in beside the hits passes `where`."""

    def __init__(self, heads: Heads, query: Query, hits: Hits, where: EventFilter) -> None:
        self._heads, self._view, self._hits, self._where = heads, heads.view, hits, where
        self._excerpter = Excerpter(query, hits._rarities)

    def starting_at(self, offset: int) -> Iterator[Row]:
        """Rows before `offset` are only counted."""
        yield from (Row(hit.id, "") for hit in self._hits[:offset])
        view, hits = self._view, self._hits[offset:]
        nodes = view.nodes(hit.id for hit in hits)
        events = [node for node in nodes.values() if isinstance(node, Event)]
        steps = view.events_by_id(node.step for node in nodes.values() if isinstance(node, StateNode))
        calls, texts = readable_calls(view, events), self._texts(events)
        answered: set[str | None] = set()
        for rank, hit in enumerate(hits):
            if isinstance(node := nodes.get(hit.id), StateNode):
                yield Row(hit.id, f"{lines.line(node)} {self._heads.stamp(steps[node.step])}")
            elif hit.id in answered and isinstance(node, Event) and node.size <= _NAMED_CALL_BYTES:
                yield Row(hit.id, "")
            elif isinstance(node, Event):
                answered.add(node.call)
                row = [self._heads.of(node, hit.superseded_by) + _similar(hit)]
                if hit.id in calls:
                    row.append(code_near(calls[hit.id], hit.start))
                elif text := texts.get(hit.id):
                    size = _STATEMENT if is_statement(node) else _OUTPUT
                    size -= size * min(rank, _HALVED_AT) // _HALVED_AT // 2
                    row.append(f"  {self._excerpter.of(node, text, hit.start, size) or '(as above)'}")
                else:
                    row.append(f"  {hit.snippet}")
                if node.kind == "tool_result" and rank < _FOLLOWED:
                    row += self._conclusion(node)
                    row += self._fix(node, texts.get(hit.id, ""), hit.superseded_by)
                yield Row(hit.id, "\n".join(row))

    def _texts(self, events: Sequence[Event]) -> dict[str, str]:
        small = (event for event in events if event.size <= _LARGEST_BYTES and not event.binary)
        return {event.id: as_text(without_recalled(payload)) for event, payload in self._view.payloads(small)}

    def _conclusion(self, result: Event) -> list[str]:
        """What the agent said next, if it did so before it did anything else."""
        after = self._view.select(EventFilter(session=result.session, first=result.seq + 1), _FOLLOWED)
        said = next((each for each in after if each.is_content and each.kind != "tool_result"), None)
        if not said or not is_statement(said) or said.role == "user" or not self._where.admits(said):
            return []
        quoted = self._excerpter.conclusion(self._texts([said]).get(said.id, ""), _CONCLUSION)
        return [f"→ then {said.id} {lines.event_title(said)}: {quoted}"] if quoted else []

    def _fix(self, result: Event, output: str, successor: str | None) -> list[str]:
        """The first later run of a failed call that did not fail, and the last changes before it."""
        if not (successor and result.topic and has_failed(result, output)):
            return []
        runs = self._view.touching([result.topic]).get(result.topic, [])
        later = [each for each in runs if each.seq > result.seq and self._where.admits(each)][:_FOLLOWED]
        texts = self._texts(later)
        passed = next((each for each in later if not has_failed(each, texts.get(each.id, ""))), None)
        if not passed:
            return []
        changes = self._view.changes_in(passed.session, _NAMED, passed.seq - 1)
        named = [
            f"{each.call or each.id} {one_line(lines.file_of(each)[0] or each.tool or '', 60)}"
            for each in reversed(changes)
            if each.seq > result.seq
        ]
        return [f"→ worked at {passed.id}" + f", after {', '.join(named)}" * bool(named)]


def _similar(hit: Hit) -> str:
    named = ", ".join(hit.similar[:_NAMED]) + ", …" * (len(hit.similar) > _NAMED)
    return f" (+{len(hit.similar)} similar: {named})" if hit.similar else ""
