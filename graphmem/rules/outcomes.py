"""What came of a call, read from its output: whether it failed, and the lines that say so."""

import re
from typing import NamedTuple

_WRAPPED = re.compile(r"\s*<returncode>(-?\d+)</returncode>\s*")
_WRAPPER = re.compile(r"</?(?:output|output_head|output_tail|tool_use_error|error|persisted-output)>\n?")
_EXITED = re.compile(r"(?:Error: )?Exit code:? (-?\d+)\n?")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)")
_REFUSAL = re.compile(r"""\s*(?:error\b\s*[:-]|\{\s*["']error["']\s*:\s*["'{])""", re.IGNORECASE)

# From the most telling to the least. A line of the first two kinds means that a program failed.
_CAUSES = tuple(
    re.compile(pattern)
    for pattern in (
        (
            r"^(?:E\s+)?(?:[\w.]+\.)?\w*(?:Error|Exception)(?::| \[|$)|^panic: |^thread .* panicked"
            r"|^\S+:\d+(?::\d+)?:? (?:fatal )?error\b|^\S+\(\d+,\d+\): error|^\S+\.go:\d+:\d+: "
        ),
        (
            r"^(?:ERROR|[Ee]rror(?:\[\w+\])?|fatal|FATAL|npm (?:ERR!|error))[: ]|^(?:--- )?FAIL(?:ED|URE)?\b"
            r"|^[\w./-]+: \*\*\*|: (?:command not found|No such file or directory|Permission denied)$"
            r"|\b[1-9]\d* (?:failed|failing)\b|^Traceback \(most recent|\bBUILD FAIL|^Found [1-9]\d* errors?"
            r"|^raise \w+(?:\(|$)|: No module named |^Hunk #\d+ FAILED|^✖ [1-9]\d* problems? \([1-9]"
        ),
        (
            r"(?i)\b(?:error|fail(?:ed|ure)?|cannot|can't|could not|unable|denied|refused"
            r"|not found|no such|invalid"
            r"|malformed|unknown|unexpected|timed? ?out|blocked|rejected)\b"
        ),
    )
)
_SAYS_LITTLE = re.compile(r"^Traceback \(most recent|^FAIL\s*$|subprocess-exited-with-error|: \*\*\* \[")
_VERDICT = re.compile(
    r"(?i)\b\d+ (?:passed|failed|passing|failing|tests?|errors?|problems?|issues?)\b|^(?:ok|pass|fail)\b"
    r"|^--- FAIL|\b(?:all|tests?|checks?)\b.*\b(?:pass(?:ed)?|fail(?:ed)?)\b|\bsuccess|^build\b|\bcompiled\b"
    r"|^https?://\S+$"
)
_SUCCESS = re.compile(
    r"(?i)^(?:--- )?(?:ok|pass)\b|\bpass(?:ed|ing)\b|\bsuccess|\bbuild complete|\b0 (?:errors|issues)"
)
_WORDY = re.compile(r"[^\W_].*[^\W_]")


class Output(NamedTuple):
    text: str
    """Without colours, and without what an agent's harness wraps around it."""
    exit_code: int | None


def unwrapped(text: str) -> Output:
    code = None
    if found := _WRAPPED.match(text) or _EXITED.match(text):
        text, code = text[found.end() :], int(found[1])
    text = _COLOUR.sub("", _WRAPPER.sub("", text)).strip("\n")
    return Output("" if _NO_OUTPUT.fullmatch(text) else text, code)


def is_refusal(output: str) -> bool:
    """Many tools flag no failure, and answer `Error: no such order`."""
    return bool(_REFUSAL.match(output))


def shows_failure(output: str) -> bool:
    """Whether a program says that it failed. A pipe, as in `pytest | tail`, hides its exit code."""
    return any(cause.search(line) for line in _lines(output) for cause in _CAUSES[:2])


def ends_in_a_complaint(output: str) -> bool:
    """In any language, a program puts its name before one: `cat: a.csv: Datei nicht gefunden`."""
    return shows_failure(output[-400:]) or any(re.match(r"[a-z]+: \S", line) for line in _lines(output)[-1:])


def shows_success(output: str) -> bool:
    return any(map(_SUCCESS.search, _lines(output)))


def causes(output: str) -> list[str]:
    """The lines of a failure that say why, the most telling first."""
    lines = _lines(output)
    found = [
        [line for line in lines if cause.search(line) and not _SAYS_LITTLE.search(line)] for cause in _CAUSES
    ]
    # Of chained exceptions the last one ended the program, but of a compiler's errors the first is the cause.
    exceptions = found[0][::-1] if "Traceback" in output else found[0]
    return [*dict.fromkeys([*exceptions, *found[1], *found[2]] or lines[:-3:-1])]


def verdicts(output: str) -> list[str]:
    """The lines in which a check says how it went, the last first."""
    return [*dict.fromkeys(filter(_VERDICT.search, _lines(output)[::-1]))]


def gist(output: str) -> list[str]:
    """The lines of an output, the most telling first: its verdicts, and then from its end backwards."""
    return [*dict.fromkeys([*verdicts(output), *_lines(output)[::-1]])]


def _lines(output: str) -> list[str]:
    return [line.strip()[:500] for line in output.splitlines() if _WORDY.search(line[:500])]
