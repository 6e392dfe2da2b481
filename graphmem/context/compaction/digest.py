"""What stands for a list's folded part: the user's words, state, actions, excerpts and identifiers."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from graphmem.context.candidates import gather
from graphmem.context.compaction.actions import action_history
from graphmem.context.compaction.excerpts import excerpts
from graphmem.context.compaction.folded import Folded
from graphmem.context.compaction.history import FoldedEvents, read_history
from graphmem.context.compaction.identifiers import identifiers_in_play
from graphmem.ingest.recording import is_asked
from graphmem.log.isolation import IsolationScope
from graphmem.messages.markers import FoldMarker
from graphmem.model.states import StateNode
from graphmem.rendering import lines
from graphmem.rendering.budget import Counter, TokenBudget
from graphmem.rendering.packing import Line, pack
from graphmem.rules.recall import as_data

_ASKED = "The user's earlier messages, which still hold:"
_CONSTRAINT = re.compile(
    r"\b(always|never|must|only|do not|don['’]?t|avoid|make sure|remember|important|prefer|instead"
    r"|from now on)\b",
    re.IGNORECASE,
)
_LATEST_ASKED = 3
_STATES = 50
# Each section's share of what the sections before it have left.
_ASKED_SHARE, _STATE_SHARE, _ACTIONS_SHARE, _EVIDENCE_SHARE = 0.7, 0.4, 0.14, 0.66
# In a small digest a few identifiers are worth more than a few lines.
_FOR_IDENTIFIERS = 300
_CHARS_PER_TOKEN = 6


def digest(isolation: IsolationScope, folded: Folded, tokens: int, earlier: str, count: Counter) -> str:
    """At most `tokens` of text, which does not repeat the `earlier` digests that stay ahead of it."""
    history = read_history(isolation.view, folded)
    states = [state for state in _states(isolation) if lines.state_line(state) not in earlier]
    target = tokens
    while target > 0:
        text = _write(
            folded.notice, history, states, f"{earlier}\n{history.in_view}", TokenBudget(target, count)
        )
        # The parts were counted one by one, which no tokenizer promises to add up.
        if (excess := count(text) - tokens) <= 0:
            return text
        target -= max(excess, tokens // 20, 1)
    return str(folded.notice)


def _write(
    notice: FoldMarker, history: FoldedEvents, states: Sequence[StateNode], shown: str, budget: TokenBudget
) -> str:
    head, body = [str(notice)], list[str]()
    if asked := _asked(history, budget.after(head[0]).share(_ASKED_SHARE, _ASKED)):
        head += (_ASKED, *asked)
    sections: list[tuple[str, float, int, Callable[[TokenBudget, str], list[str]]]] = [
        ("## State", _STATE_SHARE, 0, lambda left, _: _state_lines(states, left)),
        ("## What was done", _ACTIONS_SHARE, 0, lambda left, _: action_history(history, left)),
        ("## Excerpts", _EVIDENCE_SHARE, _FOR_IDENTIFIERS, partial(excerpts, history)),
        ("## Identifiers seen, by event", 1, 0, partial(identifiers_in_play, history)),
    ]
    for heading, share, spare, write in sections:
        so_far = "\n".join([*head, as_data("\n".join(body))])
        if written := write(budget.after(so_far).share(share, heading, spare), f"{shown}\n{so_far}"):
            body += (heading, *written)
    return "\n".join([*head, as_data("\n".join(body))] if body else head)


def _asked(history: FoldedEvents, budget: TokenBudget) -> list[str]:
    """The user's own words. The latest come first, then what reads as a constraint, then the short."""
    said = [each for each in history.asked if is_asked(each.event) and each.text.strip()]
    latest = {each.event.seq for each in said[-_LATEST_ASKED:]}

    def rank(at: int) -> tuple[bool, bool, int, int]:
        each = said[at]
        if each.event.seq in latest:
            return False, False, 0, -at
        return True, not _CONSTRAINT.search(each.text), len(each.text).bit_length() // 2, -at

    # Equal messages, such as "go on", show once.
    order = sorted({each.text: at for at, each in enumerate(said)}.values(), key=rank)
    widest = _CHARS_PER_TOKEN * budget.tokens
    forms = {said[at].event.id: [*_shorter(said[at].event.id, said[at].text, widest)] for at in order}
    chosen = pack([Line(id, each[-1], each[:-1]) for id, each in forms.items()], budget)
    return [chosen[each.event.id] for each in said if each.event.id in chosen]


def _shorter(id: str, text: str, widest: int) -> Iterable[str]:
    """A message whole, and then ever shorter, down to its opening and its constraints."""
    if len(text) <= max(widest, 2 * lines.LINE_CHARS):
        yield f"{id}: {text}"
    width = min(len(text), widest)
    while len(text) > 2 * lines.LINE_CHARS:
        width = max(2 * width // 3, lines.LINE_CHARS)
        sentences = re.split(r"(?<=[.!?。])\s+|\n", text[width:])
        rules = [each.strip()[: lines.LINE_CHARS] for each in sentences if _CONSTRAINT.search(each)]
        yield " […] ".join([f"{id}: {text[:width]}", *rules[: 1 + width // lines.LINE_CHARS], ""]).rstrip()
        if width == lines.LINE_CHARS:
            return


def _states(isolation: IsolationScope) -> list[StateNode]:
    found = gather(isolation, [], {}, _STATES)
    return [node for node in (*found.active, *found.stale, *found.index) if isinstance(node, StateNode)]


def _state_lines(states: Sequence[StateNode], budget: TokenBudget) -> list[str]:
    ranked = [Line(state.id, lines.state_line(state), [lines.state_in_full(state)]) for state in states]
    return [*pack(ranked, budget).values()]
