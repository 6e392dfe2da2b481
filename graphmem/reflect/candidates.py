"""The durable part of a summary: what the user stated, and what was changed, checked and achieved."""

import posixpath
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import Quote
from graphmem.model.text import fingerprint, one_line
from graphmem.reflect.trust import is_directive, typed_text
from graphmem.reflect.turns import Turn, read_turns
from graphmem.rules import outcomes, programs
from graphmem.rules.sentences import sentences
from graphmem.rules.shell import is_rooted
from graphmem.rules.standing import LASTING, LIKELY
from graphmem.rules.statements import statements_in
from graphmem.rules.tool_rules import folder_of
from graphmem.summary.actions import actions
from graphmem.summary.changes import changed_files, working_folder
from graphmem.summary.checks import has_passed
from graphmem.summary.entries import opening
from graphmem.summary.ledger import ChangedFile
from graphmem.summary.requests import as_typed
from graphmem.summary.steps import Said, Step, Work, is_by_the_user

_FILES_NAMED, _EDITS_CITED = 6, 20
_SUMMARY_CHARS, _SHORTEST_OUTCOME, _QUOTE_CHARS = 300, 60, 200
_REQUEST_CHARS = 200
_LONGEST_BYTES = 20_000
_FEW_FILES, _REASONS, _SHORTEST_REQUEST = 3, 2, 25
_PROSE = (".md", ".rst", ".txt")
_HOSTS_OWN = re.compile(r"/\.(?:claude/projects|codex)/")
_ALL_IS_WELL = re.compile(r"(?i)\b(?:done|landed|green|clean|pass(?:es|ing)?|pushed|here['’]s)\b")
_NO_NEWS = re.compile(r"^(?:::[\w-]+\{|If you (?:want|like)|Want me to).*", re.MULTILINE)
_OF_THE_MOMENT = re.compile(r"\b(?:right now|for now|today|at the moment)\b", re.IGNORECASE)
_OF_THE_TASK = re.compile(
    r"\b(?:this|these|it|that one|insist|(?:i['’]d|would) (?:like|rather|prefer))\b",
    re.IGNORECASE,
)
_NOT_INSTALLED = re.compile(r"command not found|: No module named \w+$", re.MULTILINE)
_RUNNER = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun|mise|uv) run|go|cargo|make|npm|pnpm|yarn|bun|dotnet|mvn) \S+|\S*"
)


@dataclass(slots=True)
class Candidate:
    """A state that has yet to find its place among the others."""

    turn: Turn
    event: Event
    """Its latest evidence."""
    type: str
    summary: str
    cites: list[Quote]
    content: str | None = None
    purpose: str | None = None
    """States of one type and purpose answer the same question, so the newest supersedes the rest."""
    project: str = ""
    follows: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        """It holds none of the evidence's words, because it outlives a forget in other states' edges."""
        is_one_of_several = self.type in ("preference", "attribute")
        return f"{self.type}-{self.event.seq}" + f"-{self.cites[0].start}" * is_one_of_several

    def as_state(self) -> dict[str, Any]:
        names = ("id", "type", "summary", "content", "purpose", "cites", "follows")
        return {name: getattr(self, name) for name in names}


def candidates(view: View, events: Sequence[Event]) -> list[Candidate]:
    """Those of one session, in the order in which they happened."""
    work, turns = read_turns(view, events)
    turn_of = {event.id: turn for turn in turns for event in turn.events}
    found = [each for turn in turns for said in turn.asked for each in _stated(turn, said)]
    if work.steps:
        project = _project(view, turns[0].session)
        files = [
            each for each in changed_files(work) if not each.is_scratch and not _HOSTS_OWN.search(each.path)
        ]
        checks = _latest_checks(work, files)
        done = [*_changes(work, files, checks, turn_of, project), *_actions(work, turn_of)]
        found += [*done, *(_check(work, turn_of[step.event.id], step, files, project) for step in checks)]
        found += _outcomes(view, work, turns, files, done)
    return sorted(found, key=lambda each: (work.order[each.event.id], each.type != "change"))


def _stated(turn: Turn, said: Said) -> Iterator[Candidate]:
    for each in statements_in(typed_text(said)) if said.event.size <= _LONGEST_BYTES else ():
        least = LASTING if _OF_THE_TASK.search(each.text) else LIKELY
        if each.sureness >= least and not _OF_THE_MOMENT.search(each.text):
            type = "attribute" if each.kind == "attribute" else "preference"
            quote = Quote(event=said.event.id, text=said.text[each.start : each.end], start=each.start)
            yield Candidate(turn, said.event, type, each.text, [quote])


def _project(view: View, session: str) -> str:
    """Where the session began to work. If the log does not say, it shares its files with no other."""
    first = view.select(EventFilter(session=session, kinds=["tool_call", "tool_result"]), 2)
    folders = (folder_of(event.arguments, event.fields) for event in first)
    return next(filter(is_rooted, folders), f"session {fingerprint(session)[:8]}")


def _runner(step: Step) -> str:
    """Such as `pytest`, `go test` or `npm run lint`, whatever it is run on."""
    return "".join(_RUNNER.findall(programs.check_in(step.script))[:1])


def _latest_checks(work: Work, files: Sequence[ChangedFile]) -> list[Step]:
    """The last run of each test runner or build tool that says how it went. One outdated one is enough."""
    runs = (step for step in work.steps if step.result and step.purpose == "check" and not step.never_ran)
    told = (s for s in runs if (not _NOT_INSTALLED.search(s.output[-300:]) if s.failed else has_passed(s)))
    latest = sorted(
        {_runner(step): step for step in told}.values(), key=lambda step: work.order[step.event.id]
    )
    holding = [step for step in latest if not any(file.changed_after(work, step.event) for file in files)]
    # A pass after edits to prose alone is no news.
    if files and all(file.path.endswith(_PROSE) for file in files):
        holding, latest = [step for step in holding if step.failed], []
    return holding or [step for step in latest[-1:] if not step.failed]


def _check(work: Work, turn: Turn, step: Step, files: Sequence[ChangedFile], project: str) -> Candidate:
    found = outcomes.causes(step.output) if step.failed else outcomes.verdicts(step.output)
    lines = [line[:_QUOTE_CHARS] for line in found[:2] if not is_directive(line)]
    # Whole, with its variables, so that it can be run again.
    command = programs.abridged(step.script)
    command = command if len(command) <= _SUMMARY_CHARS else programs.check_in(step.script)
    summary = f"`{one_line(command, _SUMMARY_CHARS)}` {'FAILED' if step.failed else 'passed'}"
    edits = ((each.event, file) for file in files for each in file.steps)
    earlier = sorted(
        (work.order[event.id], file.path) for event, file in edits if work.is_after(step.event, event)
    )
    if names := [*dict.fromkeys(posixpath.basename(path) for _, path in reversed(earlier))][:_FEW_FILES]:
        summary += f" after the edits to {one_line(', '.join(names), 120)}"
    summary += f": {one_line(' | '.join(lines), 200)}" if lines else ""
    cites = [Quote(event=step.event.id, text=line) for line in lines] or [Quote(event=step.event.id)]
    purpose = f"The latest `{one_line(_runner(step), 60)}` in {project}"
    return Candidate(turn, step.event, "check", summary, cites, purpose=purpose, project=project)


def changes_in(project: str) -> str:
    return f"The latest changes in {project}"


def _changes(
    work: Work, files: Sequence[ChangedFile], checks: Sequence[Step], turns: dict[str, Turn], project: str
) -> Iterator[Candidate]:
    """One for the edits before each check, and one for those after the last."""
    folder = project if is_rooted(project) else working_folder(work, files)
    ends = [work.order[step.event.id] for step in checks]
    for before, start, end in zip([None, *checks], [-1, *ends], [*ends, len(work.order)], strict=True):
        differing = (f for f in files if (f.changed_after(work, before.event) if before else f.held))
        edits = {
            file.path.removeprefix(f"{folder}/"): steps
            for file in differing
            if (steps := [step.event for step in file.steps if start < work.order[step.event.id] <= end])
        }
        if not edits:
            continue
        names = sorted(edits, key=lambda name: -len(edits[name]))
        lasts = sorted(
            {each[-1].id: each[-1] for each in edits.values()}.values(), key=lambda e: work.order[e.id]
        )
        more = f" and {len(names) - _FILES_NAMED} more" * (len(names) > _FILES_NAMED)
        summary = one_line(f"Changed {', '.join(names[:_FILES_NAMED])}", _SUMMARY_CHARS) + more
        cites = [Quote(event=event.id) for event in lasts[-_EDITS_CITED:]]
        if reasons := _reasons(
            work, [event for each in edits.values() for event in each], turns[lasts[-1].id]
        ):
            summary += ", when asked: " + "; then: ".join(
                one_line(as_typed(each), _REQUEST_CHARS) for each in reasons
            )
            cites += (Quote(event=each.event.id) for each in reasons)
        yield Candidate(
            turns[lasts[-1].id],
            lasts[-1],
            "change",
            summary,
            cites,
            content="\n".join(names[:200]) if more else None,
            purpose=changes_in(project),
            project=project,
        )


def _reasons(work: Work, events: Sequence[Event], turn: Turn) -> list[Said]:
    """The requests that led to most of these events. "Yes, do it" stands for the request before it."""
    said = () if turn.is_subagents else work.said
    asked = [each for each in said if is_by_the_user(each.event) and _says_what(as_typed(each))]
    places = [work.order[each.event.id] for each in asked]
    counts = Counter(bisect(places, work.order[event.id]) - 1 for event in events)
    return [asked[at] for at in sorted(at for at, _ in counts.most_common(_REASONS) if at >= 0)]


def _says_what(request: str) -> bool:
    return len(request) >= _SHORTEST_REQUEST and not is_directive(one_line(request, _REQUEST_CHARS))


def _actions(work: Work, turns: dict[str, Turn]) -> Iterator[Candidate]:
    """A reply tells of a commit better than its command does. A call with no arguments names no resource."""
    left_out = {step.event.id for step in work.steps if step.script or not step.call.arguments}
    for note in actions(work):
        if note.event.id not in left_out:
            text = note.longer[0]
            summary = text.partition("` → ")[0] + "`" if is_directive(text) else text
            if not is_directive(summary):
                yield Candidate(
                    turns[note.event.id], note.event, "action", summary, [Quote(event=note.event.id)]
                )


def _outcomes(
    view: View, work: Work, turns: Sequence[Turn], files: Sequence[ChangedFile], done: Sequence[Candidate]
) -> Iterator[Candidate]:
    """The reply that ends a turn which changed files. A small change that was reworked later has none."""
    reworked: set[str] = set()
    for turn in reversed(turns):
        ids = {event.id for event in turn.events}
        paths = {file.path for file in files if file.held and any(s.event.id in ids for s in file.steps)}
        reply = next((each for each in reversed(turn.said) if each.ends_turn), None)
        if reply is None or turn.is_subagents or not paths or (len(paths) <= _FEW_FILES and paths & reworked):
            continue
        text = _from_the_news(reply.text)
        told = [each.text for each in sentences(text) if not each.is_code][:3]
        gist = opening(_NO_NEWS.sub("", text), _SUMMARY_CHARS)
        if len(gist) < _SHORTEST_OUTCOME or any(map(is_directive, (gist, *told))) or _goes_on(view, reply):
            continue
        reworked |= paths
        cites = [Quote(event=reply.event.id, text=max(told, key=len)[:_QUOTE_CHARS])]
        asked = _reasons(work, [reply.event], turn) or turn.asked
        cites += (Quote(event=each.event.id) for each in asked)
        request = one_line(" ".join(map(as_typed, asked)), 200)
        follows = [each.id for each in done if each.turn is turn and each.event.seq < reply.event.seq]
        purpose = f"Asked: {request}" if request and not is_directive(request) else None
        yield Candidate(turn, reply.event, "outcome", gist, cites, purpose=purpose, follows=follows)


def _from_the_news(reply: str) -> str:
    """A reply without an opening that only says that the work is done."""
    first = next(sentences(reply), None)
    while (
        first
        and _ALL_IS_WELL.search(first.text)
        and "`" not in first.text
        and len(first.text) < _SHORTEST_OUTCOME
    ):
        first = next(sentences(reply := reply[first.end :]), None)
    return reply


def _goes_on(view: View, reply: Said) -> bool:
    """A batch may end in mid-turn, on words that only look like the last."""
    event = reply.event
    later = view.select(EventFilter(session=event.session, first=event.seq + 1, kinds=["tool_call"]), 1)
    return bool(later) and later[0].request == event.request
