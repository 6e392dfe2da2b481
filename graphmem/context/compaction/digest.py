"""What stands for a list's folded part: its summary, state, excerpts and the identifiers in play."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from graphmem.context.candidates import gather
from graphmem.context.compaction.excerpts import excerpts
from graphmem.context.compaction.folded import Folded
from graphmem.context.compaction.identifiers import identifiers_in_play
from graphmem.context.compaction.sources import sources_of
from graphmem.log.isolation import IsolationScope
from graphmem.model.ids import event_id
from graphmem.model.states import StateNode
from graphmem.model.text import one_line
from graphmem.rendering import lines
from graphmem.rendering.budget import Counter, TokenBudget
from graphmem.rendering.packing import Line, pack
from graphmem.rules.outcomes import causes
from graphmem.rules.recall import as_data
from graphmem.summary.excerpts import earlier_changes
from graphmem.summary.requests import requests
from graphmem.summary.steps import Step, read_work
from graphmem.summary.writing import HEADINGS, notes_on, summary_of

_ASKED = "The user's earlier messages, which still hold"
_HEADINGS = {**HEADINGS, "findings": "Findings and decisions (a later one may overrule an earlier)"}
_INSTRUCTING = ("user", "system", "developer")
_STATES, _EARLIER_CHANGES = 50, 100
_MOST_STEPS, _CALL_CHARS, _RESULT_CHARS = 30, 70, 60
# Each part's share of what the parts before it have left.
_ASKED_SHARE, _STATE_SHARE, _SUMMARY_SHARE, _STEPS_SHARE, _EXCERPTS_SHARE = 0.6, 0.3, 0.52, 0.07, 0.27
_LONG_MESSAGES_SHARE = 0.2
# In a small digest a few identifiers are worth more than a few lines.
_FOR_IDENTIFIERS = 200


def digest(isolation: IsolationScope, folded: Folded, tokens: int, count: Counter) -> str:
    """At most `tokens` of text, which does not repeat what stays in the list."""
    writer, target = _Writer(isolation, folded), tokens
    while target > 0:
        text = writer.write(TokenBudget(target, count))
        # The parts were counted one by one, which no tokenizer promises to add up.
        if (excess := count(text) - tokens) <= 0:
            return text
        target -= max(excess, tokens // 20, 1)
    return str(folded.marker)


class _Writer:
    def __init__(self, isolation: IsolationScope, folded: Folded) -> None:
        # What stays in view is read too, since it may have overtaken what is folded.
        view, ids = isolation.view, {*map(event_id, (*folded.latest, *folded.asked, *folded.in_view))}
        if folded.is_long:
            changes = earlier_changes(view, isolation.session, _EARLIER_CHANGES, folded.latest[0] - 1)
            ids.update(id for result in changes for id in (result.id, result.call or result.id))
        work = read_work(view, view.events_by_id(ids).values())
        in_view, asked = set(folded.in_view), set(folded.asked)
        self._marker, self._order = str(folded.marker), work.order
        self._asked = [each for each in requests(work, _INSTRUCTING) if each.event.seq in asked]
        # An answer that the user gave through a tool is still a tool's output, and stays among the data.
        self._notes = [
            note
            for note in notes_on(work, is_ongoing=True)
            if note.event.seq not in in_view and (note.section != "requests" or note.event.kind != "message")
        ]
        self._steps = [step for step in work.steps if step.call.seq not in in_view][-_MOST_STEPS:]
        found = gather(isolation, [], {}, _STATES)
        self._states = [
            each for each in (*found.active, *found.stale, *found.index) if isinstance(each, StateNode)
        ]
        sources = sources_of(work)
        self._sources = [each for each in sources if each.event.seq not in in_view]
        self._shown = "\n".join(each.text for each in sources if each.event.seq in in_view)
        self._prose = "\n".join(each.text for each in work.said if not each.event.injected)

    def write(self, budget: TokenBudget) -> str:
        """The user's words stand outside the envelope that marks the rest as data."""
        head, body = [self._marker], list[str]()
        for_asked = budget.after(self._marker).share(_ASKED_SHARE, "")
        # A pasted log must not take the tokens of the summary.
        brief = sum(budget.count(f"- {each.event.id} {each.text}\n") for each in self._asked)
        for_asked.tokens = min(for_asked.tokens, brief + int(_LONG_MESSAGES_SHARE * budget.tokens))
        if for_asked.tokens > 0:
            head += summary_of(self._asked, self._order, for_asked, {"requests": _ASKED}).text.splitlines()
        parts: list[tuple[str, float, int, Callable[[TokenBudget, str], list[str]]]] = [
            ("## State", _STATE_SHARE, 0, self._state),
            ("", _SUMMARY_SHARE, 0, self._summary),
            ("## Latest steps", _STEPS_SHARE, 0, self._latest_steps),
            ("## Excerpts", _EXCERPTS_SHARE, _FOR_IDENTIFIERS, partial(excerpts, self._sources, self._prose)),
            ("## Identifiers seen, by event", 1, 0, partial(identifiers_in_play, self._sources)),
        ]
        for heading, share, spare, write in parts:
            so_far = "\n".join([*head, as_data("\n".join(body))])
            left = budget.after(so_far).share(share, heading, spare)
            if left.tokens > 0 and (written := write(left, f"{self._shown}\n{so_far}")):
                body += filter(None, (heading, *written))
        return "\n".join([*head, as_data("\n".join(body))] if body else head)

    def _state(self, budget: TokenBudget, shown: str) -> list[str]:
        ranked = [Line(each.id, lines.state_line(each), [lines.state_in_full(each)]) for each in self._states]
        return [*pack(ranked, budget).values()]

    def _summary(self, budget: TokenBudget, shown: str) -> list[str]:
        return summary_of(self._notes, self._order, budget, _HEADINGS).text.splitlines()

    def _latest_steps(self, budget: TokenBudget, shown: str) -> list[str]:
        """Where the work had got to, even if the agent said nothing as it went."""
        unsaid = (step for step in reversed(self._steps) if f"\n- {step.event.id} " not in shown)
        return [*takewhile(budget.take, map(_step_line, unsaid))][::-1]


def _step_line(step: Step) -> str:
    line = f"- {step.event.id} `{step.title(_CALL_CHARS)}`"
    if step.failed:
        return f"{line} failed: {one_line(next(iter(causes(step.output)), ''), 2 * _RESULT_CHARS)}"
    # The first words of a file, or of an editor's confirmation, say nothing.
    is_telling = step.output and not (step.event.reads or step.event.changes)
    return f"{line} → {one_line(step.output, _RESULT_CHARS)}" if is_telling else line
