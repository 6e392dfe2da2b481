"""The default count of tokens, for callers who give no tokenizer."""

import string
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from graphmem.model.text import encode

# Bytes that tokenizers treat alike. One more class holds the rest: tabs, controls and all that is not ASCII.
CLASSES = (
    *"\n abcdefghiklmnoprstuvwy",
    *("jq", "xz", "AEIOU", "BCDFGHJKLMNPQRSTVWXYZ", string.digits),
    *(".", ",:;", "\"'`", "_", "-", "=#*", "/", "([{<", ")]}>", "!$%&+?@\\^|~"),
)
BASE = len(CLASSES) + 1
# A byte for each trigram, in 32nds of a token. `python -m benchmarks.estimate fit` writes it.
WEIGHTS = Path(__file__).with_name("estimate.weights")
PER_TOKEN = 32

_CLASS_OF = bytes(
    next((number for number, members in enumerate(CLASSES) if chr(byte) in members), len(CLASSES))
    for byte in range(256)
)
_WITH_NEIGHBOURS = BASE**2 << 32 | BASE << 16 | 1
_MOST_BYTES_PER_TOKEN = 8


def estimate_tokens(text: str) -> int:
    """A count that errs a little high, and needs no vocabulary.

    Each byte costs a part of a token, which depends on the byte and its two neighbours. Trigrams that are
    common in English and code are cheap. Those of hashes, digits and other languages cost about a token.
    """
    found, weights = trigrams(text), _weights()
    tokens = -(-sum(map(weights.__getitem__, found)) // PER_TOKEN)
    # A byte-level tokenizer takes at most a token for each byte.
    return min(len(found), max(tokens, len(found) // _MOST_BYTES_PER_TOKEN))


def trigrams(text: str) -> Sequence[int]:
    """For each byte, its class and its neighbours' as three digits in `BASE`. Line ends surround the text."""
    classes = encode(text).translate(_CLASS_OF)
    # With 16 bits to each byte of one long integer, a multiplication makes all trigrams at once.
    spread = int.from_bytes(classes.decode("latin-1").encode("utf-16-le"), "little")
    product = (spread * _WITH_NEIGHBOURS).to_bytes(2 * len(classes) + 4, sys.byteorder)
    return memoryview(product).cast("H")[1:-1]


@cache
def _weights() -> list[int]:
    return list(zlib.decompress(WEIGHTS.read_bytes()))
