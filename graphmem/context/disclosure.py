"""Progressive disclosure: one step more of a node on each call, down to its raw output."""

from dataclasses import dataclass, field
from functools import cache, partial

from graphmem.context.levels import Outline
from graphmem.context.pages import Chunk, Position
from graphmem.context.progress import Disclosures, Layout, Progress
from graphmem.context.subjects import outline_of
from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.text import Payload
from graphmem.rendering import lines
from graphmem.rendering.budget import Counter, TokenBudget, check_positive
from graphmem.rendering.paging import Fit, fit

__all__ = ["Disclosure", "Disclosures", "LevelError", "disclose"]

_DIFF_CHARS_PER_TOKEN = 12


class LevelError(InputError):
    """A level past the last."""

    last = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Disclosure:
    """One page of one level of a node, a range of steps, a file or a summary."""

    id: str
    text: str
    """For the model. Its last line says how to go on."""
    tokens: int
    level: int
    page: int
    next: tuple[int, int] | None
    """The level and page that follow, or None after the last."""
    event: str | None = None
    """With `start` and `end`, if the page shows raw output: which event's, and what span of it."""
    start: int | None = None
    end: int | None = None
    raw: Payload | None = field(default=None, repr=False)
    """That span exactly, where `text` has it printable and behind a margin."""

    def __str__(self) -> str:
        return self.text


def disclose(
    view: View,
    session: str,
    disclosures: Disclosures,
    id: str,
    *,
    level: int | None = None,
    page: int | None = None,
    budget: int = 2_000,
    count_tokens: Counter | None = None,
    isolated: bool = False,
) -> Disclosure:
    """The step after the last that this request saw of `id`, or the one given. The end wraps round."""
    limit = TokenBudget.of(budget, count_tokens)
    for what, value in (("level", level), ("page", page)):
        if value is not None:
            check_positive(what, value)
    isolation = IsolationScope.of(view, session, isolated=isolated)
    contents = outline_of(isolation, id, partial(disclosures.payload, view), limit)
    with disclosures.of(isolation) as progress:
        last = progress.get(id)
        level, page = _step(last, level, page)
        if level > len(contents.levels):
            error = LevelError(f"{id!r} has no level {level}; its last is {len(contents.levels)}")
            error.last = len(contents.levels)
            raise error
        layout = Layout(limit, contents.revised)
        starts = _known_starts(last, level, page, layout)
        shown = _Pages(id, contents, level, limit).turn_to(page, starts)
        span = (shown.event, shown.start or 0, shown.end or 0) if shown.event else None
        progress.pop(id, None)
        progress[id] = Progress(level, page, shown.next, tuple(starts), layout, span)
    return shown


def _step(last: Progress | None, level: int | None, page: int | None) -> tuple[int, int]:
    if level is None and page is None:
        return (last and last.next) or (1, 1)
    return level or (last.level if last else 1), page or 1


def _known_starts(last: Progress | None, level: int, page: int, layout: Layout) -> list[Position]:
    """The next page starts where the last one ended, even if the budget has changed in between."""
    if last is None or last.level != level or last.layout.revised != layout.revised:
        return [Position()]
    return list(last.starts[:page]) if last.layout == layout or last.next == (level, page) else [Position()]


class _Pages:
    def __init__(self, id: str, contents: Outline, level: int, budget: TokenBudget) -> None:
        self._id, self._contents, self._level, self._budget = id, contents, level, budget
        self._part = cache(contents.levels[level - 1].part)
        later = enumerate(contents.levels[level:], level + 1)
        self._next_level = next((number for number, each in later if each.is_a_step), None)

    def turn_to(self, page: int, starts: list[Position]) -> Disclosure:
        """Lay out the pages from the last known start to `page`, and add the starts that this finds."""
        while True:
            number, at = len(starts), starts[-1]
            part = self._part(at.part)
            found = self._fit(part, number, at.offset)
            if after := part.after(at, found.end):
                starts.append(after)
            if number == page:
                break
            if after is None:
                raise InputError(
                    f"level {self._level} of {self._id!r} has {lines.counted(number, 'page')} at this budget,"
                    f" so there is no page {page}"
                )
        event = part.event
        return Disclosure(
            id=self._id,
            text=found.text,
            tokens=found.tokens,
            level=self._level,
            page=page,
            next=self._next(part, page, found.end),
            event=event.id if event else None,
            start=at.offset if event else None,
            end=found.end if event else None,
            raw=part.body[at.offset : found.end] if event else None,
        )

    def _fit(self, part: Chunk, page: int, start: int) -> Fit:
        render, end = partial(self._render, part, page, start), len(part.body)
        # As a diff, a whole edit may fit where a part of it does not.
        if part.call and end - start <= _DIFF_CHARS_PER_TOKEN * self._budget.tokens:
            whole = render(end)
            if (tokens := self._budget.count(whole)) <= self._budget.tokens:
                return Fit(end, whole, tokens)
        found = fit(part.call.text if part.call else part.body, start, render, self._budget)
        self._budget.require(found.tokens, f"a page of {self._id!r}")
        return found

    def _next(self, part: Chunk, page: int, end: int) -> tuple[int, int] | None:
        if end < len(part.body) or part.next is not None:
            return self._level, page + 1
        return (self._next_level, 1) if self._next_level else None

    def _render(self, part: Chunk, page: int, start: int, end: int) -> str:
        levels = self._contents.levels
        head = f"# {self._contents.head}: {levels[self._level - 1].title}" + (f", page {page}" * (page > 1))
        footer = "End: nothing follows."
        if step := self._next(part, page, end):
            level, following = step
            call = f"disclose({lines.literal(self._id)}, level={level}"
            more = f"More: {call}, page={following})"
            footer = more if level == self._level else f"Next, {levels[level - 1].title}: {call})"
        return "\n".join((head, *(part.notes if page == 1 else ()), part.show(start, end), footer))
