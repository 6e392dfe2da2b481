"""The folded text that is most likely to be needed again.

An agent's next call mostly repeats lines that it has written or read before, and the more so the more often
and the more lately it has. So each line is worth the sum of its occurrences, and the passages that hold most
worth for their size are kept. A line of output is worth more if the agent went on to talk about a name in it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from graphmem.context.compaction.sources import Source
from graphmem.model.text import printable
from graphmem.rendering.budget import TokenBudget

_HALF_AGE = 10
_PASSAGE_LINES, _LINE_CHARS = 4, 400
_SHORTEST, _FULL_CHARS = 16, 30
_MARGIN_CHARS, _TITLE_CHARS = 8, 60
_MOST_MISSES = 20

_DISCUSSED = 0.15
_NAME = re.compile(r"[A-Za-z]\w*(?:[a-z][A-Z]|_)\w+|\d{3,}")
_GAP = "..."
_NUMBERED = re.compile(r" *(\d{1,7})(?:\t|→)")
_FOUND_AT = re.compile(r"^(?:[\w./-]+[:-])?\d+[:-]")


@dataclass(frozen=True, slots=True)
class _Line:
    at: int
    number: str
    """In its file, if the tool numbered it. An excerpt gives that once, and not on every line."""
    text: str
    bare: str
    """As it would be quoted."""


def excerpts(texts: Sequence[Source], prose: str, budget: TokenBudget, shown: str) -> list[str]:
    """`prose` is all that the user and the agent said."""
    sources = {each.event.seq: each for each in texts if each.holds}
    worth: dict[str, float] = defaultdict(float)
    passages: list[tuple[int, list[_Line]]] = []
    read: set[str] = set()
    for seq, each in sources.items():
        lines = list(_lines(each.text))
        passages += ((seq, lines[at : at + _PASSAGE_LINES]) for at in range(0, len(lines), _PASSAGE_LINES))
        # A line that is one word is for the list of identifiers, where it takes fewer tokens.
        for bare in {line.bare for line in lines if len(line.bare) >= _SHORTEST and not _is_word(line.bare)}:
            worth[bare] += each.weight(_HALF_AGE) * min(1, len(bare) / _FULL_CHARS) ** 2
            read.update([bare] * (each.event.kind == "tool_result"))
    for bare, share in _discussed(read, prose).items():
        worth[bare] += _DISCUSSED * share
    for line in _lines(shown):
        worth.pop(line.bare, None)
    titles = {seq: f"{each.title}:" for seq, each in sources.items()}
    chosen = _choose(passages, worth, titles, budget)
    return [_fenced(titles[seq], "\n".join(_written(chosen[seq]))) for seq in sorted(chosen)]


def _discussed(lines: set[str], prose: str) -> dict[str, float]:
    """Each name that was talked about is worth 1, which the lines that hold it share."""
    said = set(_NAME.findall(prose))
    holders: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        for name in said.intersection(_NAME.findall(line)):
            holders[name].append(line)
    shares: dict[str, float] = defaultdict(float)
    for _, holding in sorted(holders.items()):
        for line in holding:
            shares[line] += 1 / len(holding)
    return shares


def _choose(
    passages: list[tuple[int, list[_Line]]],
    worth: dict[str, float],
    titles: Mapping[int, str],
    budget: TokenBudget,
) -> dict[int, dict[int, _Line]]:
    """By event and place, the lines to show."""
    chosen: dict[int, dict[int, _Line]] = {}

    def rank(at: int) -> tuple[float, int]:
        seq, lines = passages[at]
        lines = _trimmed(lines, worth)
        size = sum(len(line.text.strip()) + _MARGIN_CHARS for line in lines) + _MARGIN_CHARS
        size += 0 if seq in chosen else _TITLE_CHARS
        return -sum(worth.get(bare, 0) for bare in dict.fromkeys(line.bare for line in lines)) / size, -at

    heap = [rank(at) for at in range(len(passages))]
    heapify(heap)
    misses = 0
    while heap and misses < _MOST_MISSES:
        at = -heappop(heap)[1]
        seq, lines = passages[at][0], _trimmed(passages[at][1], worth)
        if not lines:
            continue
        # Its lines may have been shown since it was ranked, as part of another passage.
        if heap and (now := rank(at)) > heap[0]:
            heappush(heap, now)
            continue
        before = chosen.get(seq, {})
        added = "\n".join(_written({line.at: line for line in lines}, follows=bool(before)))
        if not budget.take(added if before else _fenced(titles[seq], added)):
            misses += 1
            continue
        chosen[seq] = before | {line.at: line for line in lines}
        for line in lines:
            worth.pop(line.bare, None)
        for near in (at - 1, at + 1):
            if 0 <= near < len(passages):
                heappush(heap, rank(near))
    return chosen


def _lines(text: str) -> Iterator[_Line]:
    for at, line in enumerate(text.splitlines()):
        numbered = _NUMBERED.match(line)
        rest = line[numbered.end() :] if numbered else line
        rest = rest if len(rest) <= _LINE_CHARS else rest[:_LINE_CHARS] + _GAP
        yield _Line(at, numbered[1] if numbered else "", rest, _FOUND_AT.sub("", rest).strip())


def _is_word(text: str) -> bool:
    return bool(re.fullmatch(r"[\w./@#~+-]+", text, re.ASCII))


def _trimmed(lines: list[_Line], worth: Mapping[str, float]) -> list[_Line]:
    worthy = [at for at, line in enumerate(lines) if line.bare in worth]
    return lines[worthy[0] : worthy[-1] + 1] if worthy else []


def _fenced(title: str, text: str) -> str:
    """The fence is longer than any in the text, which thus cannot pose as a part of the digest."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{title}\n{fence}\n{text}\n{fence}"


def _written(lines: Mapping[int, _Line], *, follows: bool = False) -> Iterator[str]:
    for at in sorted(lines):
        line = lines[at]
        if at - 1 not in lines and (line.number or follows):
            yield f"{_GAP} line {line.number}" if line.number else _GAP
        follows = True
        yield printable(line.text)
