"""What an agent is told when its session starts, or has just been compacted."""

from collections.abc import Callable, Sequence

from graphmem.context.candidates import lasting_states
from graphmem.context.own_work import OWN_HEADINGS
from graphmem.context.profile import MOST_READ, profile_section
from graphmem.context.user_facts import facts_of_the_user
from graphmem.log.isolation import IsolationScope
from graphmem.model.states import StateNode
from graphmem.rendering import lines
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.estimate import estimate_tokens
from graphmem.rules.recall import as_data
from graphmem.summary.excerpts import latest_prompts
from graphmem.summary.overview import read_overview, sessions_of, write_overview
from graphmem.summary.summarising import BOUNDS, notes_on_session
from graphmem.summary.writing import summary_of

# Claude Code puts more than 10,000 characters in a file, and Codex does so past about 2,500 tokens.
_TOKENS = 1_700
_CHARS_PER_TOKEN = 4
_PROMPTS = 2_000
_STATES = 50
_PROFILE_SHARE = 0.25
_FEWEST_TOKENS = 40

_LOOKING_UP = (
    "This project's graphmem memory holds every earlier prompt, tool call and result in full. Before redoing "
    "work, look it up: memory_search finds by topic, memory_grep by exact text, and memory_disclose opens "
    "any id. Keep goals and decisions with memory_update."
)

Part = Callable[[TokenBudget], str]


def brief(isolation: IsolationScope) -> str:
    """Each part takes at most its share of the tokens that the parts before it have left."""
    view, session = isolation.view, isolation.session
    sessions = sessions_of(latest_prompts(isolation, _PROMPTS).events)
    left = TokenBudget(_TOKENS, _count)
    facts, profile = profile_section(facts_of_the_user(isolation, MOST_READ), left.share(_PROFILE_SHARE, ""))
    left, shown = left.after(f"{profile}\n"), [profile] * bool(profile)
    in_profile = {fact.line.id for fact in facts}
    states = [state for state in lasting_states(isolation, _STATES) if state.id not in in_profile]

    def own(budget: TokenBudget) -> str:
        notes, work, *_ = notes_on_session(view, session, BOUNDS)
        said = "\n".join(shown)
        new = (note for note in notes if note.section != "requests" or note.text not in said)
        return summary_of(new, work.order, budget, OWN_HEADINGS).text

    def recent(budget: TokenBudget) -> str:
        overview = read_overview(view, sessions, budget.tokens, told=session)
        return write_overview(overview, [], budget, left_out="Left out: earlier work and lesser lines.").text

    parts: list[tuple[Part, float]] = [
        (own, 0.7 if states or set(sessions) - {session} else 1),
        (_listing("Goals and decisions", [*filter(_is_goal_or_decision, states)]), 0.3),
        (_listing("Stale: check before relying on these", [state for state in states if state.cause]), 0.25),
        (recent, 1),
    ]
    for part, share in parts:
        if left.tokens >= _FEWEST_TOKENS and (text := part(left.share(share, ""))):
            shown.append(text)
            left = left.after(f"{text}\n")
    recalled = "\n".join(shown) or "Nothing to recall yet."
    return f"{_LOOKING_UP}\n{as_data(recalled)}"


def _is_goal_or_decision(state: StateNode) -> bool:
    """What rules made of the work is told by the summaries."""
    return not (state.cause or state.done or state.origin == "rule")


def _listing(heading: str, states: Sequence[StateNode]) -> Part:
    def write(budget: TokenBudget) -> str:
        budget = budget.after(f"## {heading}\n")
        kept = [state for state in states if budget.take(f"- {lines.state_line(state)}")]
        listed = (f"- {lines.state_line(state)}" for state in sorted(kept, key=lambda state: state.seq))
        return "\n".join([f"## {heading}", *listed]) if kept else ""

    return write


def _count(text: str) -> int:
    return max(estimate_tokens(text), len(text) // _CHARS_PER_TOKEN)
