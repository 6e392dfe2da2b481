"""Checking a quote against the payload that it claims to come from."""

import json
from collections.abc import Iterator
from contextlib import suppress

from graphmem.model import limits
from graphmem.model.errors import InputError
from graphmem.model.states import Quote
from graphmem.model.text import Payload, encode, one_line
from graphmem.rules.printed_quotes import locate_printed


def spellings(text: str) -> Iterator[str]:
    """Text as it is, as JSON escapes it, and with its own escapes undone or redone."""
    yield text
    escaped = json.dumps(text)[1:-1]
    if escaped != text:
        yield json.dumps(text, ensure_ascii=False)[1:-1]
        yield escaped
    if "\\" in text:
        with suppress(ValueError):
            plain = json.loads(f'"{text}"', strict=False)
            yield plain
            yield json.dumps(plain, ensure_ascii=False)[1:-1]


def locate(text: str, payload: Payload, start: int = 0) -> tuple[int, int] | None:
    """The first span of the payload, from `start` on, that holds the text in any spelling."""
    for spelling in spellings(text):
        if isinstance(payload, str):
            found, length = payload.find(spelling, start), len(spelling)
        else:
            needle = _to_bytes(spelling)
            found, length = payload.find(needle, start), len(needle)
        if found >= 0:
            return found, found + length
    return None


def _to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return encode(text)


def excerpt(payload: Payload, start: int, end: int) -> str:
    """A span as the text of a quote. `locate` finds it again even if it is not valid UTF-8."""
    span = payload[start:end]
    return span if isinstance(span, str) else span.decode("utf-8", "surrogateescape")


def resolve(quote: Quote, payload: Payload) -> Quote:
    """The quote with its span and its exact text, or an error if the payload does not bear it out."""
    if quote.text is None:
        start, end = quote.start or 0, len(payload) if quote.end is None else quote.end
        if (start, end) == (0, len(payload)):
            return Quote(event=quote.event, start=start, end=end)
        if not start < end <= len(payload):
            raise InputError(f"{start}:{end} is not a span of {quote.event}, whose length is {len(payload)}")
    elif not quote.text:
        raise InputError(f"the quote of {quote.event} is empty; leave its text out to cite the whole event")
    elif len(quote.text) > limits.QUOTE_CHARS:
        start, end = 0, len(quote.text)
    else:
        span = locate(quote.text, payload, quote.start or 0)
        if span is None and quote.start is None and quote.end is None:
            span = locate_printed(quote.text, payload)
        if span is None or quote.start not in (None, span[0]) or quote.end not in (None, span[1]):
            where = "" if quote.start is None and quote.end is None else " at the span given"
            raise InputError(
                f"{one_line(quote.text, 80)!r} is not in {quote.event}{where}, which begins "
                f"{one_line(payload, 80)!r}; quote it exactly, or cite the event without a quote"
            )
        start, end = span
    if end - start > limits.QUOTE_CHARS:
        raise InputError(
            f"a quote has at most {limits.QUOTE_CHARS:,} characters; cite {quote.event} as a whole"
        )
    return Quote(event=quote.event, text=excerpt(payload, start, end), start=start, end=end)
