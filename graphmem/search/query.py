"""What a keyword query asks for, and where a text answers it. A query has no syntax."""

import re
from functools import cache
from typing import NamedTuple

from graphmem.model.errors import InputError
from graphmem.model.text import Payload, one_line
from graphmem.rules.terms import VOWEL_MARK, terms
from graphmem.search.dates import asks_for_latest, without_times

QUERY_CHARS = 100_000
_MOST_TERMS = 256
_SNIPPET_CHARS = 200
_LEAD_CHARS = 60
_WORD = re.compile(r"(?:\\[nrt])*(\w+)")
_THE_USER = re.compile(
    r"\bthe user(?:['’]s)? (?:\w+ )?(?:ask|say|said|tell|told|want|request|prefer|decid|mention)",
    re.IGNORECASE,
)
STOP_WORDS = frozenset(
    terms(
        "a about am an and are as at be been but by can could did do does for from had has have he her him "
        "his how i if in is it its me my not of on or our s she should so t than that the their them then "
        "there these they this those to was we were what when where which who whom why will with would "
        "you your"
    ).split()
)


class Place(NamedTuple):
    """The part of a text that best answers a query."""

    start: int
    end: int
    exactness: float = 0
    """1 for the query's very text, less if only the case differs, 0 for its words alone."""


class Query:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"a query must be text, not {text!r}")
        if len(text) > QUERY_CHARS:
            raise InputError(f"the query has {len(text):,} characters; the limit is {QUERY_CHARS:,}")
        self.text = text.strip()
        every = list(dict.fromkeys(terms(text).split()))
        telling = [term for term in every if term not in STOP_WORDS] or every
        # In a name such as `node:latest`, a word of time is only a word.
        is_phrase = len(self.text.split()) > 1
        timeless = set(terms(without_times(text)).split()) if is_phrase else set()
        self.terms = ([term for term in telling if term in timeless] or telling)[:_MOST_TERMS]
        # Version 1 of the rules broke a word at each vowel mark, and its index stays until a rebuild.
        marked = " ".join(filter(VOWEL_MARK.search, text.split()))
        pieces = terms(VOWEL_MARK.sub(" ", marked)).split()
        self.index_terms = [*dict.fromkeys([*self.terms, *pieces])][:_MOST_TERMS]
        self.asks_for_latest = is_phrase and asks_for_latest(text)
        self.is_about_the_user = bool(_THE_USER.search(text))
        self._is_one_term = len(telling) < 2
        wanted = self.wanted = frozenset(self.terms)
        self._terms_of = cache(lambda word: wanted.intersection(terms(word).split()))
        # A word of the query must not be the middle of a longer one; an escaped newline ends a word too.
        left = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))" if self.text[:1].isalnum() else ""
        right = "(?![A-Za-z0-9])" if self.text[-1:].isalnum() else ""
        exact = left + re.escape(self.text) + right
        self._spellings = ((re.compile(exact), 1.0), (re.compile(exact, re.IGNORECASE), 0.75))

    @property
    def is_symbolic(self) -> bool:
        """Whether this is one word whose point is lost on the index, such as `C++`, `->` or `NOT`."""
        shouted = self.text.isupper() and terms(self.text) in STOP_WORDS
        return len(self.text.split()) == 1 and (shouted or not self.text.isalnum())

    @property
    def is_lookup(self) -> bool:
        """Whether only the nodes that match are wanted. An answer may have none of its question's words."""
        return self._is_one_term or (len(self.text.split()) == 1 and not self.text.endswith(("?", "？")))

    def coverage(self, text: Payload) -> float:
        """The share of the query's terms that a text has."""
        return len(self.wanted.intersection(terms(text).split())) / max(len(self.wanted), 1)

    def exact(self, text: Payload) -> Place | None:
        indexable = _indexable(text)
        for spelling, exactness in self._spellings:
            if found := spelling.search(indexable):
                return Place(*found.span(), exactness)
        return None

    def words_in(self, text: Payload) -> list[tuple[int, int, frozenset[str]]]:
        """The span of each word that has some of the query's terms, and those terms."""
        return [
            (*word.span(1), shared)
            for word in _WORD.finditer(_indexable(text))
            if (shared := self._terms_of(word[1]))
        ]

    def place(self, text: Payload) -> Place:
        """The query's exact text, or else the snippet-sized run of words that has most of its terms."""
        if exact := self.exact(text):
            return exact
        words = self.words_in(text)
        best, most = Place(0, 0), 0
        for index, (start, _, _) in enumerate(words):
            seen: set[str] = set()
            for _, end, shared in words[index : index + _SNIPPET_CHARS]:
                if seen and end - start > _SNIPPET_CHARS - _LEAD_CHARS:
                    break
                seen |= shared
                if len(seen) > most:
                    best, most = Place(start, end), len(seen)
        return best


def snippet(text: Payload, start: int) -> str:
    """One printable line of a text, from a little before `start`."""
    left = max(0, min(start - _LEAD_CHARS, len(text) - _SNIPPET_CHARS))
    if not left:
        return one_line(text, _SNIPPET_CHARS)
    left += _indexable(text[left : min(start, left + 20)]).find(" ") + 1
    return "…" + one_line(text[left : left + 8 * _SNIPPET_CHARS + 1], _SNIPPET_CHARS)


def _indexable(text: Payload) -> str:
    """Text with the same offsets as the payload."""
    return text if isinstance(text, str) else text.decode("latin-1")
