"""The default count of tokens, for callers who give no tokenizer."""

import string

from graphmem.model.text import encode

# Each class of byte is named after one of its members. All other bytes become "0".
_CLASSES = {
    "a": "aeiou",
    "t": "cdhlmnrst",
    "b": "bfgpwy",
    "x": "jkqvxz",
    "A": string.ascii_uppercase,
    ".": string.punctuation,
    " ": " ",
}
_CLASS_OF = bytes(
    ord(next((name for name, members in _CLASSES.items() if chr(byte) in members), "0"))
    for byte in range(256)
)
# Hundredths of a token for each run of classes, from the fit that docs/context.md describes.
_WEIGHTS = {
    b"aa": -100,
    b"at": -100,
    b"ta": -99,
    b"tt": -100,
    b"t ": -27,
    b"ba": -100,
    b"bb": -67,
    b"b.": -100,
    b"xa": -49,
    b"xx": -15,
    b"Aa": -100,
    b"At": -100,
    b"AA": 5,
    b" a": -27,
    b" t": -82,
    b" b": -100,
    b" A": -100,
    b" .": -100,
    b"..": -32,
    b"A": 13,
    b" ta": -100,
    b" at": -100,
    b"AAA": -100,
}
_PER_TEXT = 400
_MOST_BYTES_PER_TOKEN = 5


def estimate_tokens(text: str) -> int:
    """A count that errs high, and needs no vocabulary.

    A byte-level tokenizer takes at most a token for each byte. The estimate starts there, and gives credit
    only for runs of letters that read like words, which digits, CJK and emoji never have and hashes seldom.
    """
    classes = encode(text).translate(_CLASS_OF)
    size = len(classes)
    credit = -(_PER_TEXT + sum(weight * classes.count(run) for run, weight in _WEIGHTS.items())) // 100
    return min(size, max(size - credit, size // _MOST_BYTES_PER_TOKEN))
