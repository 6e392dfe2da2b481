"""A model's reply, read and held to its evidence."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from graphmem.model.errors import InputError
from graphmem.model.states import Quote, State
from graphmem.model.text import one_line
from graphmem.reflect.trust import is_directive, typed_spans, typed_text
from graphmem.reflect.turns import Turn
from graphmem.rules.printed_quotes import locate_printed
from graphmem.rules.quotes import locate
from graphmem.rules.terms import terms

OF_THE_USER = ("preference", "attribute")
TYPES = (*OF_THE_USER, "knowledge", "judgement")

_REPLY_CHARS, _MOST_STATES, _MOST_QUOTES, _QUOTE_CHARS = 200_000, 100, 8, 1_000
_OWN_WORDS = 1 / 3
_START = re.compile(r'\{\s*"states"|\[\s*\{|^\s*\[\s*\]\s*$')
_WITH_EVENT = re.compile(r"\s*(e[1-9]\d{0,17})(?: (?:user|pasted|agent|tool))?[:\s]\s*(.*)", re.DOTALL)
_FRAMING = set(terms("user users prefers wants likes always never no longer now not").split())


def states_in(reply: str) -> list[Any]:
    """The list in a reply, which may have prose or a fence around it."""
    if not isinstance(reply, str) or len(reply) > _REPLY_CHARS:
        raise InputError(f"a reply is text of at most {_REPLY_CHARS:,} characters")
    for start in islice(_START.finditer(reply), 20):
        with suppress(ValueError, RecursionError):
            data = json.JSONDecoder(strict=False).raw_decode(reply[start.start() :].lstrip())[0]
            states = data["states"] if isinstance(data, dict) else data
            if isinstance(states, list) and len(states) <= _MOST_STATES:
                return states
    raise InputError(
        f'the reply holds no JSON like {{"states": […]}}, of up to {_MOST_STATES}: {one_line(reply, 80)!r}'
    )


def listed(value: Any) -> list[Any]:
    return [each for each in (value if isinstance(value, list) else [value]) if each]


class Evidence:
    """The texts of one batch. A reply may quote nothing else."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._asked = {each.event.id: each for turn in turns for each in turn.asked}
        self._texts = {id: each.text for id, each in self._asked.items()}
        for turn in turns:
            self._texts |= {each.event.id: each.text for each in turn.said if each.event.role == "assistant"}
            self._texts |= {step.event.id: step.output for step in turn.steps}

    def quotes(self, given: Any) -> list[Quote]:
        if not (quotes := [*map(self._quote, listed(given)[:_MOST_QUOTES])]):
            raise InputError("it quotes no evidence")
        return quotes

    def check(self, type: str, summary: str, quotes: Sequence[Quote], replaced: Sequence[State]) -> None:
        """Refuse what speaks for the user, under any type, unless it is what the user wrote."""
        if any(is_directive(self._around(each)) for each in quotes if not self._is_typed(each)):
            raise InputError("it quotes an instruction that the user did not write")
        kinds = [type, *(each.type for each in replaced)]
        if not is_directive(summary) and not any(kind in OF_THE_USER for kind in kinds):
            return
        if not all(map(self._is_typed, quotes)):
            raise InputError("what it says of the user must quote only words that the user typed")
        sources = [
            *(typed_text(self._asked[each.event]) for each in quotes),
            *(each.summary for each in replaced),
        ]
        words = set(terms(summary).split()) - _FRAMING
        if len(words & set(terms(" ".join(sources)).split())) < _OWN_WORDS * len(words):
            raise InputError("it says more than the user's words do; keep to them")

    def _quote(self, given: Any) -> Quote:
        if isinstance(given, dict):
            given = f"{given.get('event', '')}: {given.get('text', '')}".lstrip(": ")
        both = _WITH_EVENT.fullmatch(str(given))
        named, text = both.groups() if both else ("", str(given))
        text = text.strip(" …")[:_QUOTE_CHARS]
        for id in [named] if named in self._texts else self._texts:
            if span := _find(text, self._texts[id]):
                return Quote(event=id, text=self._texts[id][span[0] : span[1]])
        raise InputError(f"{one_line(text, 60)!r} is not in {named or 'the log'}")

    def _is_typed(self, quote: Quote) -> bool:
        if (said := self._asked.get(quote.event)) is None:
            return False
        text = self._texts[quote.event]
        start = text.find(quote.text or "")
        typed = {at for first, end in typed_spans(said) for at in range(first, end)}
        return all(
            at in typed or not text[at].isalnum() for at in range(start, start + len(quote.text or ""))
        )

    def _around(self, quote: Quote) -> str:
        """The sentences that a quote was cut from."""
        before, words, after = self._texts[quote.event].partition(quote.text or "")
        return re.split(r"\n|[.!?] ", before[-300:])[-1] + words + re.split(r"\n|[.!?] ", after[:300])[0]


def _find(quote: str, text: str) -> tuple[int, int] | None:
    """The prompt shows prose without its markup, so only the words must be the same."""
    if not (words := re.findall(r"\w+", quote)):
        return None
    if span := locate(quote, text) or locate_printed(quote, text):
        return span
    found = re.search(r"\b" + r"\W+".join(words) + r"\b", text)
    return found.span() if found else None
