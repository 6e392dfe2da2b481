"""The latest result of each test, build or script, and what else failed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from graphmem.model.text import one_line, to_json
from graphmem.rules import outcomes, programs
from graphmem.summary.ledger import ChangedFile
from graphmem.summary.model import Note
from graphmem.summary.steps import Step, Work, freshness

_FILES_NAMED = 3
_FORMS = {
    "failed": ((160, 4), (100, 2)),
    "passed": ((160, 3), (100, 1)),
    "ran": ((100, 12), (80, 5), (60, 2)),
}
"""For each status, the width of the command and the lines of output, longest form first."""


def checks_and_failures(work: Work, files: Sequence[ChangedFile]) -> Iterator[Note]:
    runs: dict[str, list[Step]] = {}
    for step in work.steps:
        if step.result and (step.failed or not step.never_ran):
            runs.setdefault(_attempt(step), []).append(step)
    latest = [steps[-1] for steps in runs.values()]
    passes = {
        runner_of(step): step for step in work.steps if step.result and not step.failed and has_passed(step)
    }

    def later_pass(step: Step) -> Step | None:
        """A later run of the same test runner or build tool, with other arguments."""
        other = passes.get(runner_of(step)) if step.purpose == "check" else None
        return other if other and work.is_after(other.call, step.call) else None

    checks = {step.call.id: step for step in latest if _is_check(step)}
    for step in checks.values():
        yield _check(work, step, files, later_pass(step))
    by_cause: dict[str, list[tuple[Step, Step]]] = defaultdict(list)
    for steps in runs.values():
        for step in steps:
            if step.failed and step.call.id not in checks:
                by_cause[next(iter(outcomes.causes(step.output)), "")].append((step, steps[-1]))
    for failures in by_cause.values():
        step, last = max(failures, key=lambda pair: work.order[pair[0].call.id])
        yield _failure(step, len(failures), None if last.failed else last)


def runner_of(step: Step) -> str:
    """Such as `pytest`, `go test` or `npm run lint`."""
    return " ".join(takewhile(str.isalpha, programs.check_in(step.script).split()))


def _attempt(step: Step) -> str:
    """The same for two steps that tried the same thing."""
    if step.script:
        return programs.check_in(step.script)
    is_edit = step.rule.changes and not step.rule.reads
    return step.title(40) if is_edit else f"{step.call.tool} {to_json(step.call.arguments, checked=True)}"


def _is_check(step: Step) -> bool:
    """A script that crashed has checked nothing, and one that prints nothing has nothing to report."""
    if step.never_ran:
        return False
    return step.purpose == "check" or (step.purpose == "run" and bool(step.output) and not step.failed)


def has_passed(step: Step) -> bool:
    """After a pipe or a semicolon the exit code is another program's, so then the output must say so."""
    if step.purpose != "check" or step.never_ran:
        return False
    return not step.output or not programs.hides_exit_code(step.script) or outcomes.shows_success(step.output)


def _check(work: Work, step: Step, files: Sequence[ChangedFile], later_pass: Step | None) -> Note:
    since = [file for file in files if not file.is_scratch and file.changed_after(work, step.event)]
    status = "failed" if step.failed else "passed" if has_passed(step) else "ran"
    outdated = ""
    if later_pass and (since or step.failed):
        outdated = f" (a later `{one_line(runner_of(step), 40)}` passed, at {later_pass.event.id})"
    elif since and step.purpose == "check":
        names = [posixpath.basename(file.path) for file in since]
        more = f" and {len(names) - _FILES_NAMED} more" * (len(names) > _FILES_NAMED)
        outdated = f" (NOT RUN AGAIN since {one_line(', '.join(names[:_FILES_NAMED]), 120)}{more} changed)"
    elif since:
        outdated = " (before later edits)"
    lines = outcomes.causes(step.output) if step.failed else outcomes.gist(step.output)
    verdict = {"failed": " FAILED", "passed": " passed", "ran": ""}[status] + outdated
    *longer, short = (
        f"`{step.title(width)}`{verdict}{_quoted(step, lines[:most])}" for width, most in _FORMS[status]
    )
    worth = (
        freshness(step.age) ** 2
        * (1 if status == "ran" else 2)
        * (0.4 if later_pass else 0.7 if since else 1)
    )
    status = "stale" if since and status == "passed" else status
    return Note("checks", step.event, short, worth, longer, subject=step.title(120), status=status)


def _failure(step: Step, times: int, success: Step | None) -> Note:
    how = "failed" + f" (one of {times} steps with this error)" * (times > 1)
    how += f", but worked at {success.event.id}" if success else ""
    lines = outcomes.causes(step.output) or [f"exit code {step.exit_code}"] * bool(step.exit_code)
    longer, short = (
        f"`{step.title(w)}` {how}{_quoted(step, lines[:most])}" for w, most in ((140, 3), (70, 1))
    )
    worth = freshness(step.age) * min(times, 4) ** 0.5 * (0.5 if success else 1)
    # A throwaway script that crashed is less of a dead end than a command that does not work.
    worth *= 0.6 if step.purpose == "run" and "\n" in step.script else 1
    status = "resolved" if success else "failed"
    return Note("failures", step.event, short, worth, [longer], subject=step.title(120), status=status)


def _quoted(step: Step, lines: Sequence[str]) -> str:
    """Some lines of the output, in their own order."""
    shown = sorted(lines, key=step.output.find)
    return f": {' | '.join(one_line(line, 200) for line in shown)}" if shown else ""
