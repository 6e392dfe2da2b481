"""The folded text that is most likely to be needed again.

An agent's next call mostly repeats lines that it has written or read before, and the more so the more often
and the more lately it has. So each line is worth the sum of its occurrences, and the passages that hold most
worth for their size are kept. A superseded result gives none.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from graphmem.compaction.history import History, Said
from graphmem.compaction.room import Room
from graphmem.context.lines import quoted

_WRITTEN, _READ, _SEEN = 1.0, 0.7, 0.3
_HALF_AGE = 10
_PASSAGE_LINES, _LINE_CHARS = 6, 400
_SHORTEST = 12
_TYPICAL_CHARS = 60
_TITLE_CHARS = 100
_MOST_MISSES = 20
_NUMBERING = re.compile(r"^\s*(?:[\w./-]+[:-])?\d+(?:\t|→|[:-])")


@dataclass(frozen=True, slots=True)
class _Passage:
    source: Said
    first: int
    lines: list[str]


def weight(said: Said) -> float:
    """How likely a text is to be drawn on again."""
    event = said.event
    if said.outdated_by or not event.is_content or event.kind == "reasoning":
        return 0
    kind = _WRITTEN if event.kind == "tool_call" else _READ if event.reads else _SEEN
    return kind * _HALF_AGE / (_HALF_AGE + said.age)


def excerpts(history: History, room: Room, shown: str) -> list[str]:
    sources = [each for each in history.latest if weight(each)]
    passages = [passage for each in sources for passage in _passages(each)]
    worth: dict[str, float] = defaultdict(float)
    for each in sources:
        for line in {_bare(line) for line in each.text.splitlines()}:
            worth[line] += weight(each) * (len(line) >= _SHORTEST) * min(1, len(line) / _TYPICAL_CHARS)
    for line in shown.splitlines():
        worth.pop(_bare(line), None)
    chosen: dict[int, list[_Passage]] = defaultdict(list)

    def density(at: int) -> tuple[float, int]:
        passage = passages[at]
        size = sum(len(line.strip()) + 8 for line in passage.lines)
        size += 0 if passage.source.event.seq in chosen else _TITLE_CHARS
        return -sum(worth.get(line, 0) for line in dict.fromkeys(map(_bare, passage.lines))) / size, -at

    heap = [density(at) for at in range(len(passages))]
    heapify(heap)
    misses = 0
    while heap and misses < _MOST_MISSES:
        at = -heappop(heap)[1]
        # Its lines may have been shown since, as part of another passage.
        if heap and (now := density(at)) > heap[0]:
            heappush(heap, now)
            continue
        if not density(at)[0]:
            break
        passage = passages[at]
        is_first = passage.source.event.seq not in chosen
        if not room.take((_title(history, passage.source) if is_first else "…") + "\n" + _text(passage)):
            misses += 1
            continue
        chosen[passage.source.event.seq].append(passage)
        for line in passage.lines:
            worth.pop(_bare(line), None)
        for near in (at - 1, at + 1):
            if is_first and 0 <= near < len(passages):
                heappush(heap, density(near))
    return [line for seq in sorted(chosen) for line in _written(history, chosen[seq])]


def _passages(said: Said) -> Iterator[_Passage]:
    """Runs of lines, which end at a blank line where there is one."""
    run: list[str] = []
    number = 0
    for number, line in enumerate(said.text.splitlines()):
        run.append(line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "…")
        if len(run) == _PASSAGE_LINES or (len(run) > 2 and not _bare(line)):
            yield _Passage(said, number + 1 - len(run), run)
            run = []
    if run:
        yield _Passage(said, number + 1 - len(run), run)


def _bare(line: str) -> str:
    """A line as it would be quoted: without the number that a tool put before it."""
    line = line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "…"
    return _NUMBERING.sub("", line).strip()


def _title(history: History, said: Said) -> str:
    changed = f" (changed since, by {said.changed_by})" if said.changed_by else ""
    return f"{history.title(said.event)}{changed}:"


def _text(passage: _Passage) -> str:
    return quoted("\n".join(passage.lines))


def _written(history: History, passages: list[_Passage]) -> Iterator[str]:
    yield _title(history, passages[0].source)
    end = None
    for passage in sorted(passages, key=lambda each: each.first):
        if end not in (None, passage.first):
            yield "…"
        yield _text(passage)
        end = passage.first + len(passage.lines)
