"""The profile: what is known of the user, within a token budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmem.context.relevance import Relevance
from graphmem.context.user_facts import Fact, ProfileLine, facts_of_the_user
from graphmem.model.text import one_line
from graphmem.rendering import lines
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.packing import Chosen, Line, Packer
from graphmem.summary.excerpts import Source
from graphmem.summary.writing import day

HEADING = "The user: standing rules, preferences and facts, oldest first"
MOST_READ = 1_000

_TITLE = "# Memory: a profile of the user, oldest first"
_NOTHING = "Nothing is known of the user yet."
_LINE_CHARS = 400


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """What is known of the user."""

    text: str
    tokens: int
    lines: tuple[ProfileLine, ...]
    """Oldest first, so that a later line corrects an earlier one."""
    left_out: int
    """How many more lines were found and did not fit."""

    def __str__(self) -> str:
        return self.text


def profile(source: Source, budget: TokenBudget, relevance: Relevance | None = None) -> Profile:
    """Given an isolation scope, it tells only of what that session may see."""
    facts = facts_of_the_user(source, MOST_READ, relevance)
    shown, text = _packed(facts, budget, _TITLE, stands_alone=True)
    if not facts:
        budget.require(budget.count(text := _NOTHING), "even a note that there is nothing to say")
    kept = tuple(fact.line for fact in shown)
    return Profile(text=text, tokens=budget.count(text), lines=kept, left_out=len(facts) - len(kept))


def profile_section(facts: Sequence[Fact], budget: TokenBudget) -> tuple[list[Fact], str]:
    """The facts that fit, and their text as a part of a longer one. That is empty if none does."""
    return _packed(facts, budget, f"## {HEADING}", stands_alone=False)


def is_quotation(fact: Fact) -> bool:
    """Whether it is just the user's sentence, as a state that a rule made is."""
    state = fact.state
    return state is None or (state.origin == "rule" and state.status == "current")


def written(fact: Fact, *, names_states: bool = False) -> str:
    """A quotation goes by its message's id, which is shorter. To correct a state, one needs the state's."""
    line = fact.line
    date, text = day(line.at) if line.at else "", one_line(line.text, _LINE_CHARS)
    if fact.state is None or (is_quotation(fact) and not names_states):
        return " ".join(filter(None, [line.event, date, f"user: {text}"]))
    source = ", ".join(filter(None, [line.event * bool(fact.state.cites), date]))
    # One that is superseded is here only because its successor is yet to begin.
    head = lines.state_head(fact.state.model_copy(update={"superseded_by": None}))
    if successor := fact.state.superseded_by:
        head = f"{head.removesuffix(')')}, until {lines.name(successor)} begins)"
    return f"{head}: {text}" + f" [{source}]" * bool(source)


def _packed(
    facts: Sequence[Fact], budget: TokenBudget, heading: str, *, stands_alone: bool
) -> tuple[list[Fact], str]:
    def shown(chosen: Chosen) -> list[Fact]:
        return sorted((facts[int(at)] for at in chosen), key=lambda fact: (fact.place, fact.start))

    def render(chosen: Chosen) -> str:
        parts = (
            [heading, *(f"- {written(fact, names_states=stands_alone)}" for fact in shown(chosen))]
            if chosen
            else []
        )
        if stands_alone and (more := len(facts) - len(chosen)):
            parts.append(f"Left out: {lines.counted(more, 'line')}. Use search or grep, or give a query.")
        return "\n".join(parts)

    packer = Packer(budget, bullet="- ", most_misses=16)
    packer.add(Line(str(at), written(fact, names_states=stands_alone)) for at, fact in enumerate(facts))
    chosen, text, _ = packer.finish(render)
    return shown(chosen), text
