"""The folded texts that excerpts and identifiers come from, and how likely each is to be needed again."""

from typing import NamedTuple

from graphmem.model.events import Event
from graphmem.summary.changes import changed_files
from graphmem.summary.steps import Step, Work, values_of

_WRITTEN, _READ, _SEEN = 1.0, 0.3, 0.08
_TITLE_CHARS = 60


class Source(NamedTuple):
    event: Event
    text: str
    """A call's is the values of its arguments, a line each."""
    title: str
    age: int
    likelihood: float
    holds: bool = True
    """False for a mere look, and an edit that failed or was undone. Only their names are still in play."""

    def weight(self, half_age: int) -> float:
        return self.likelihood * half_age / (half_age + self.age)


def sources_of(work: Work) -> list[Source]:
    """In the order of events. A result that a later one superseded is none."""
    found = [
        Source(each.event, each.text, f"{each.event.id} {each.event.role}", each.age, _SEEN, False)
        for each in work.said
        if each.event.kind == "message"
    ]
    undone = {change.id for file in changed_files(work) for change, _ in file.undone}
    answered: set[str] = set()
    changers: dict[str, str] = {}
    for step in reversed(work.steps):
        title, result = step.title(_TITLE_CHARS), step.result
        holds = not (step.event.id in undone or step.call.id in undone or _is_failed_edit(step))
        is_code = bool(step.event.changes) or step.purpose not in (None, "look")
        found.append(
            Source(
                step.call, _written(step), f"{step.call.id} {title}", step.age, _WRITTEN, holds and is_code
            )
        )
        if result is None:
            continue
        if result.topic not in answered:
            changer = next((changers[each] for each in result.reads if each in changers), None)
            title = f"{result.id} result of {title}" + f" (changed since, by {changer})" * bool(changer)
            found.append(Source(result, step.output, title, step.age, _READ if result.reads else _SEEN))
        if result.topic and (not result.error or result.reads):
            answered.add(result.topic)
        changers |= dict.fromkeys(result.changes, step.call.id)
    return sorted(found, key=lambda each: work.order[each.event.id])


def _written(step: Step) -> str:
    """Without the text that an edit replaced, which would read as if it still stood."""
    given = step.call.arguments
    if step.script or not isinstance(given, dict):
        return step.script or "\n".join(values_of(given))
    return "\n".join(values_of({name: value for name, value in given.items() if not name.startswith("old_")}))


def _is_failed_edit(step: Step) -> bool:
    return step.failed and (step.purpose == "edit" or bool(step.rule.changes))
