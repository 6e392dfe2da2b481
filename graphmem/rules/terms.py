"""Text to search terms. It is done here, not by each store's engine, so that both index the same words."""

import math
import re
import string
import threading
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import Stemmer

from graphmem.model.text import Payload, encode

PASSAGE_LENGTH = 1_000
"""In characters: about as much as a small embedding model reads."""
_LONGEST_TERM, _LONGEST_PART = 64, 24
_CACHED_WORDS = 200_000
MINIFIED_PASSAGES = 100

_CLASSES = {"A": string.ascii_uppercase, "a": f"{string.ascii_lowercase}{string.digits}+/\\", "\n": "\r\n"}
_CLASSES |= {" ": " \t", ";": "();="}
_SHAPES = bytes(
    ord(next((name for name, members in _CLASSES.items() if chr(byte) in members), "."))
    for byte in range(256)
)

_KEPT = set(f"{string.ascii_letters}{string.digits}_".encode()) | set(range(128, 256))
_PUNCTUATION_TO_SPACE = bytes(byte if byte in _KEPT else 32 for byte in range(256))
_JSON_ESCAPE = re.compile(rb"\\[nrt]")
_CJK = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_RUN = re.compile(rf"(?P<cjk>[{_CJK}]+)|(?:(?![{_CJK}])[\w\u0900-\u0dff])+")
VOWEL_MARK = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u064b-\u065f\u0670]")
"""Of Hebrew and Arabic, which are mostly written without them."""
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")


class Passage(NamedTuple):
    """A span of a payload, with its terms joined by spaces."""

    start: int
    end: int
    terms: str


class _Analyzer(dict[bytes, str]):
    """The terms of each word. Words repeat, so nearly all the work is a look-up."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._stemming = threading.Lock()

    def __missing__(self, word: bytes) -> str:
        found: list[str] = []
        normal = unicodedata.normalize("NFKC", word.decode("utf-8", "replace"))
        for run in _RUN.finditer(VOWEL_MARK.sub("", normal)):
            text = run.group()
            if run.lastgroup == "cjk":
                found += [*text, *(text[index : index + 2] for index in range(len(text) - 1))]
            elif len(text) <= _LONGEST_TERM or _is_long_name(text):
                parts = [part for part in _PART_BOUNDARY.split(text) if part]
                whole = ["".join(parts)] if len(parts) > 1 and len(text) <= _LONGEST_TERM else []
                found += map(self._stem, [*whole, *parts])
        if len(self) >= _CACHED_WORDS:
            self.clear()
        joined = " ".join(found)
        if len(word) <= 4 * _LONGEST_TERM:
            self[word] = joined
        return joined

    def _stem(self, word: str) -> str:
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))
        with self._stemming:
            return str(self._stemmer.stemWord(word))


def _is_long_name(text: str) -> bool:
    """Whether a long word is made of words, as a test's name is and base64 is not."""
    sizes = [len(part) for part in _PART_BOUNDARY.split(text)] if len(text) <= 4 * _LONGEST_TERM else []
    return bool(sizes) and max(sizes) <= _LONGEST_PART and sum(map(str.isdigit, text)) <= len(text) // 16


_ANALYZER = _Analyzer()


def terms(payload: Payload) -> str:
    """Stems, identifiers both whole and in parts, and CJK characters alone and in pairs; joined by spaces."""
    words = _JSON_ESCAPE.sub(b" ", encode(payload)).translate(_PUNCTUATION_TO_SPACE).split()
    return " ".join(filter(None, map(_ANALYZER.__getitem__, words)))


def passages(payload: Payload) -> Iterator[Passage]:
    """A payload in pieces that end at a line or a word where they can.

    Bytes that are not text have none. Nor has base64, or minified code after its first passages.
    """
    if isinstance(payload, bytes) and b"\0" in payload[:1024]:
        return
    text = payload if isinstance(payload, str) else payload.decode("latin-1")
    start = minified = 0
    while start < len(text):
        end = start + PASSAGE_LENGTH
        if end < len(text):
            breaks = (text.rfind(mark, start + PASSAGE_LENGTH // 2, end) for mark in ("\n", ". ", " ", ","))
            end = next((position + 1 for position in breaks if position >= 0), end)
        piece = payload[start:end]
        shape = encode(piece).translate(_SHAPES) if len(piece) >= PASSAGE_LENGTH // 2 else b""
        minified += (is_minified := _is_minified(shape))
        is_data = _is_base64(shape) or (is_minified and minified > MINIFIED_PASSAGES)
        if not is_data and (found := terms(piece)):
            yield Passage(start, min(end, len(text)), found)
        start = end


def _is_base64(shape: bytes) -> bool:
    """Nothing but its alphabet, in long lines, and with as many capitals as no names have."""
    if not shape or b" " in shape or b"." in shape or b";" in shape:
        return False
    return shape.count(b"\n") < len(shape) / 25 and len(shape) / 4 < shape.count(b"A") < len(shape) * 0.7


def _is_minified(shape: bytes) -> bool:
    return b"\n" not in shape and shape.count(b";") > len(shape) / 16 > shape.count(b" ")


def rarity(holders: int, total: int) -> float:
    """What a term is worth when `holders` of `total` passages have it: BM25's inverse document frequency."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))
