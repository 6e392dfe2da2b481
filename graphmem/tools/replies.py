"""What a tool answers: one page within the budget, marked as data, with the way to the rest."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphmem.model.errors import InputError
from graphmem.model.text import printable
from graphmem.rendering.budget import Counter, TokenBudget
from graphmem.rendering.paging import fit
from graphmem.rules.recall import as_data


@dataclass(frozen=True, slots=True)
class Reply:
    """The answer to one call of a memory tool."""

    text: str
    """For the model."""
    error: bool = False
    """The call, or a part of it, was refused. `text` says how to correct it."""
    ids: tuple[str, ...] = ()
    """The nodes that are shown, or the states that were changed."""
    next: dict[str, int] | None = None
    """The arguments that, added to the same call, give what follows."""

    def __str__(self) -> str:
        return self.text

    @property
    def data(self) -> dict[str, Any]:
        """The reply as JSON data. It has the text too, as some hosts show a model nothing else."""
        return {"text": self.text, "ids": list(self.ids), "next": self.next}


class Row(NamedTuple):
    id: str
    text: str
    """Empty for a row that is counted, but would only repeat the one before."""


@dataclass(frozen=True, slots=True)
class _AsReply:
    """Counts a text with the tags of a reply. Equal counters let `disclose` keep its pages."""

    count: Counter

    def __call__(self, text: str) -> int:
        return self.count(_marked(text))


class Pager:
    """Makes replies within a budget."""

    def __init__(self, budget: TokenBudget) -> None:
        self.budget = TokenBudget(budget.tokens, _AsReply(budget.count))

    def note(self, text: str, *, error: bool = False, ids: Sequence[str] = ()) -> Reply:
        """A reply that asking again would not continue. If it is too long, it loses its end."""
        return Reply(_marked(self._clipped(text, "")), error, tuple(ids))

    def rows(self, rows: Sequence[Row], offset: int, ending: str, *, most: int) -> Reply:
        """As many whole rows as fit, up to `most`. `ending` is what to say after the last of them."""
        _check_offset(offset, len(rows))

        def footer(end: int) -> str:
            return _more(end) if end < len(rows) else ending

        def render(end: int) -> str:
            return "\n".join([*(row.text for row in rows[offset:end] if row.text), footer(end)])

        ends = range(offset + 1, min(len(rows), offset + most) + 1)
        end = offset + bisect_right(ends, False, key=lambda end: not self.budget.fits(render(end)))
        text = render(end)
        if rows and end == offset:
            end += 1
            text = self._clipped(rows[offset].text, f"\n{footer(end)}")
        ids = tuple(dict.fromkeys(row.id for row in rows[offset:end]))
        return Reply(_marked(text), ids=ids, next={"offset": end} if end < len(rows) else None)

    def text(self, body: str, offset: int) -> Reply:
        """As many characters as fit."""
        _check_offset(offset, len(body))
        end, page = self._fit(body, offset, lambda end: f"\n{_more(end)}" if end < len(body) else "")
        return Reply(_marked(page), next={"offset": end} if end < len(body) else None)

    def _clipped(self, text: str, footer: str) -> str:
        return self._fit(text, 0, lambda end: " [cut]" * (end < len(text)) + footer)[1]

    def _fit(self, body: str, start: int, footer: Callable[[int], str]) -> tuple[int, str]:
        def render(end: int) -> str:
            return body[start:end].removesuffix("\n") + footer(end)

        found = fit(body, start, render, self.budget)
        return found.end, found.text


def _marked(text: str) -> str:
    return as_data(printable(text))


def _more(offset: int) -> str:
    return f"More: repeat the call with offset={offset}"


def _check_offset(offset: int, size: int) -> None:
    if offset and offset >= size:
        raise InputError(f"offset={offset} is past the end; leave it out to start from the beginning")
