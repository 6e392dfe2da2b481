"""What the model is told as a request opens, in place of the transcript of earlier requests."""

from graphmem.context.render import Context
from graphmem.model.events import Event
from graphmem.model.text import as_text
from graphmem.reading import MemoryView
from graphmem.rendering.lines import line, state_in_full
from graphmem.rules.recall import as_data


def whole_state(memory: MemoryView, session: str) -> str:
    """What stands for the index without PSA: every state in full, and every request of the session."""
    isolated = {each.id for each in memory.sessions() if each.isolated}
    states = [
        state
        for state in memory.states()
        if state.session == session or isolated.isdisjoint((session, state.session))
    ]
    lines = [*map(state_in_full, states), *map(line, memory.requests(session=session)[:-1])]
    return "\n".join(f"- {each}" for each in lines)


def index_without(asked: Event, context: Context) -> str:
    """The message follows in full. A small model that also sees it listed discloses it, instead of acting."""
    if set(context.ids) <= {asked.id} and not context.left_out:
        return ""
    lines = [each for each in context.text.splitlines() if not each.startswith(f"- {asked.id} ")]
    following = [*lines[1:], ""]
    return "\n".join(
        each
        for each, after in zip(lines, following, strict=True)
        if not each.startswith("## ") or after.startswith("- ")
    )


def opening(memory: MemoryView, asked: Event, index: str, answer_chars: int) -> str:
    """The index, and the answer that the user is replying to: a bare "yes" means nothing without it."""
    said = memory.events(
        session=asked.session, kind="message", role="assistant", last=asked.seq, newest_first=True, limit=1
    )
    parts = [index] if index else []
    for answer in said:
        if not answer.forgotten:
            text = as_text(memory.read(answer.id))
            shown = text if len(text) <= answer_chars else "…" + text[-answer_chars:]
            parts.append(f"## What you said last ({answer.id})\n{shown}")
    return as_data("\n".join(parts)) if parts else ""
