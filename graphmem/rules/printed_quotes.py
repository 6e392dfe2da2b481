"""Finding a quote that was copied from a printed form of its payload.

Printing changes layout only: white space, margins, line numbers and escapes. The words must all be there,
in their order, with no other words between them.
"""

import re
from collections.abc import Iterator

from graphmem.model.text import Payload, encode
from graphmem.rules.escapes import FILLER, unescaped

_CONTROL = re.compile("[\x01-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff\ufdd0]")
_MARGIN = re.compile(r"^ *\|(?: |$)", re.MULTILINE)
_GREP_NUMBER = re.compile(r"^ *(\d{1,9}): ", re.MULTILINE)
_READ_NUMBER = re.compile(rf"^ *+\d++{FILLER}*+[\t→:|]", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z0-9_]+")
_INK = re.compile(rf"[^\s{FILLER}]+")


def locate_printed(text: str, payload: Payload) -> tuple[int, int] | None:
    """The first span of the payload that reads as the text does."""
    if isinstance(payload, bytes):
        text, payload = encode(text).decode("latin-1"), payload.decode("latin-1")
    for reading, line in dict.fromkeys(_readings(text, payload)):
        wanted = " ".join(_CONTROL.sub("\ufffd", reading).split())
        # Most payloads lack one of the words, which is far quicker to find out.
        if wanted and all(word in payload for word in _WORD.findall(wanted)):
            for form in _forms(payload):
                if span := _find(wanted, form, line):
                    return span
    return None


def _readings(text: str, payload: str) -> Iterator[tuple[str, int | None]]:
    """The text less each thing that printing may have added, with the line that it claims to start on."""
    yield text, None
    text = re.sub(r"&lt;(?=\s*/?\s*memory\b)", "<", text, flags=re.IGNORECASE)
    yield _uncut(text), None
    yield _uncut(bare := _MARGIN.sub("", text)), None
    if number := _GREP_NUMBER.match(text):
        yield _uncut(_GREP_NUMBER.sub("", text)), int(number[1])
    if payload.startswith("{") and '"old' in payload:
        # One side of a diff. Lines of both sides are no span of anything.
        for sign in "+-":
            yield _uncut(re.sub(rf"(?m)^\{sign}", "", bare)), None


def _uncut(text: str) -> str:
    return text.strip().strip("…")


def _forms(payload: str) -> Iterator[str]:
    """The payload as it may have been read. No form moves a character."""
    plain = payload.replace(FILLER, "\ufffd")
    for each in dict.fromkeys((plain, unescaped(plain))):
        yield (form := _CONTROL.sub("\ufffd", each))
        unnumbered, numbers = _READ_NUMBER.subn(lambda number: " " * len(number[0]), form)
        if numbers:
            yield unnumbered


def _find(wanted: str, form: str, line: int | None) -> tuple[int, int] | None:
    first = 0 if line is None else len(form) - len(form.split("\n", max(line - 1, 0))[-1])
    squeezed = " ".join(form[first:].replace(FILLER, "").split())
    if (at := squeezed.find(wanted)) < 0:
        return None
    before = at - squeezed.count(" ", 0, at)
    start = _place(form, first, before)
    end = _place(form, start, len(wanted) - wanted.count(" ") - 1) + 1
    if line is not None and form.count("\n", 0, start) + 1 != line:
        return None
    return len(form[:start].rstrip(FILLER)), end


def _place(form: str, start: int, skipped: int) -> int:
    """Where the visible character is that follows `skipped` others."""
    for run in _INK.finditer(form, start):
        if skipped < len(run[0]):
            return run.start() + skipped
        skipped -= len(run[0])
    return len(form)
