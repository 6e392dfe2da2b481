"""What `disclose` was asked for: a node, a range of steps, a file, or the summary of a session."""

import re
from contextlib import suppress

from graphmem.context.file_levels import file_outline
from graphmem.context.levels import Level, Outline, Read, outline
from graphmem.context.pages import Chunk
from graphmem.context.ranges import range_outline
from graphmem.context.session_names import SessionNames
from graphmem.log.isolation import IsolationScope
from graphmem.model.errors import NotFoundError
from graphmem.model.ids import label_of
from graphmem.rendering.budget import TokenBudget
from graphmem.summary.summarising import summarise

_SUMMARY = re.compile(r"(?:summary|session)(?:(?:\s*[:=(]\s*|\s+(?:of\s+)?)(.*?)\)?)?", re.IGNORECASE)
_FILE = re.compile(r"(?:file://|(?:file|path)(?:\s*[:=]\s*|\s+))(.+)", re.IGNORECASE)
_LONGEST = 2_000
_LEAST_SUMMARY_TOKENS = 200


def outline_of(isolation: IsolationScope, id: str, read: Read, budget: TokenBudget) -> Outline:
    """A node comes first, so a state keeps its id whatever that looks like."""
    try:
        node = isolation.get(id)
    except NotFoundError as error:
        if not isinstance(id, str) or label_of(id) != "State" or len(id) > _LONGEST:
            raise
        if found := _spelled(isolation, id.strip(" \n\"'`[]"), budget):
            return found
        raise NotFoundError(f"{error}; give an id, e10-e20, file:PATH or summary:SESSION") from None
    return outline(isolation, node, read, for_notes=TokenBudget(budget.tokens // 3, budget.count))


def _spelled(isolation: IsolationScope, text: str, budget: TokenBudget) -> Outline | None:
    names = SessionNames(isolation)
    if steps := range_outline(isolation, text):
        return steps
    if asked := _FILE.fullmatch(text):
        return file_outline(isolation, asked[1].strip("\"'`"))
    if asked := _SUMMARY.fullmatch(text):
        return _summary(isolation, names, names.find(asked[1]) if asked[1] else isolation.session, budget)
    with suppress(NotFoundError):
        return file_outline(isolation, text) if text else None
    with suppress(NotFoundError):
        # Without `summary:`, a few letters are more likely a mistaken state than the start of a session.
        session = names.find(text)
        if text in (session, "current") or text.startswith(names.short(session)):
            return _summary(isolation, names, session, budget)
    return None


def _summary(isolation: IsolationScope, names: SessionNames, session: str, budget: TokenBudget) -> Outline:
    """Written to fit one page."""
    head = f"summary ({names.label(session)})"
    left = budget.after(f"# {head}: where its work stands\n\nEnd: nothing follows.")
    left.tokens = max(left.tokens, _LEAST_SUMMARY_TOKENS)

    def text(_: int) -> Chunk:
        has_begun = any(each.events for each in isolation.view.sessions([session]))
        summary = summarise(isolation, session, left).text if has_begun else "(nothing yet)"
        # A page has one heading, by which it is known again as recalled text.
        return Chunk(summary.removeprefix("# "))

    return Outline(head, [Level("where its work stands", text)])
