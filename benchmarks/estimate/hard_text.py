"""Generated text that tokenizers are hungry on."""

import base64
import json
import string
import uuid


def _from(alphabet):
    return lambda rng, size: "".join(rng.choices(alphabet, k=size))


def _between(low, high):
    return _from([chr(code) for code in range(low, high)])


def _word(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 3)))


def _json(rng, size):
    rows = [
        {"id": str(uuid.UUID(int=rng.getrandbits(128))), _word(rng): [rng.random(), None, _word(rng)]}
        for _ in range(size // 80 + 1)
    ]
    return json.dumps(rows, indent=rng.choice([None, 2, "\t"]))


def _minified(rng, size):
    shapes = ["if({}){{{}++}}", "{}=>{}?.[0];", "var {}=!{}||0,", "\t{}({});\r\n", "        {} = {}\n"]
    return "".join(rng.choice(shapes).format(_word(rng), _word(rng)) for _ in range(size // 12 + 1))


HARD = {
    "cjk": _between(0x4E00, 0x9FFF),
    "kana": _between(0x3041, 0x30FF),
    "hangul": _between(0xAC00, 0xD7A3),
    "emoji": _between(0x1F300, 0x1FAFF),
    "base64": lambda rng, size: base64.b64encode(rng.randbytes(size)).decode(),
    "base32": lambda rng, size: base64.b32encode(rng.randbytes(size)).decode(),
    "hex": lambda rng, size: rng.randbytes(size).hex(),
    "hex dump": lambda rng, size: rng.randbytes(size).hex(" "),
    "digits": _from(string.digits),
    "numbers": _from(string.digits + "  ,.\n"),
    "punctuation": _from(string.punctuation),
    "ascii": _from(string.printable),
    "white space": _from(" \t\n"),
    "lower case": _from(string.ascii_lowercase),
    "dna": lambda rng, size: _from(rng.choice(["acgt", "ACGT"]))(rng, size),
    "upper case": _from(string.ascii_uppercase),
    "spaced symbols": lambda rng, size: " ".join(
        rng.choices(string.punctuation + string.ascii_letters, k=size)
    ),
    "base64 of text": lambda rng, size: base64.b64encode(_json(rng, size).encode()).decode(),
    "json": _json,
    "minified code": _minified,
}
