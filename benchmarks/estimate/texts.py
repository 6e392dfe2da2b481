"""Seeded samples of text: agents' histories, source code, translations and generated hard cases."""

import gettext
import json
import random
import re
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.estimate.hard_text import HARD
from benchmarks.replay.runs import strings_of

# How many texts each data set gives.
SOURCES = {
    "claude-code": 1_800,
    "codex": 600,
    "mini-swe-agent": 900,
    "swe-agent": 400,
    "atif": 400,
    "tau-bench": 400,
    "tau2-bench": 400,
    "longmemeval": 900,
    "prolong-arc": 100,
}
_SIZES = (60, 150, 400, 800, 1_500)
_OPAQUE = re.compile(r"[\w+/=-]{300}")


def pieces(texts: list[str], number: int, rng: random.Random) -> list[str]:
    """Pieces of many sizes. A longer text gives more of them."""
    chosen = rng.choices(texts, [min(len(text), 8_000) for text in texts], k=number)
    sizes = rng.choices(_SIZES, k=number)
    starts = (rng.randrange(max(1, len(text) - size)) for text, size in zip(chosen, sizes, strict=True))
    return [text[at : at + size] for text, at, size in zip(chosen, starts, sizes, strict=True)]


def histories(folder: Path, number: int, rng: random.Random) -> list[str]:
    """A fifth are escaped as JSON, as a call's arguments are."""
    found = {text for path in sorted(folder.rglob("*.*")) for text in _texts_in(path) if len(text) > 40}
    texts = sorted(text for text in found if not _OPAQUE.match(text))
    return [
        json.dumps({"content": text}, ensure_ascii=False) if rng.random() < 0.2 else text
        for text in pieces(texts, number, rng)
    ]


def _texts_in(path: Path) -> Iterator[str]:
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    try:
        for record in filter(str.strip, text.split("\n")) if path.suffix == ".jsonl" else [text]:
            yield from (each.encode(errors="replace").decode() for each in strings_of(json.loads(record)))
    except ValueError:
        yield text


def standard_library(number: int, rng: random.Random) -> list[str]:
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return pieces([path.read_text(encoding="utf-8") for path in paths], number, rng)


def translations(folder: Path, number: int, rng: random.Random) -> list[str]:
    """From one language's gettext catalogues, such as those in /usr/share/locale/fi."""
    said: set[str] = set()
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        if not path.name.startswith("iso_") and path.stat().st_size < 200_000:
            with path.open("rb") as file, suppress(ValueError, IndexError, LookupError):
                catalogue = vars(gettext.GNUTranslations(file))["_catalog"]
                said |= {" ".join(text.split()) for key, text in catalogue.items() if key and text != key}
    texts = sorted(text for text in said if len(text) > 30 and not re.search("[%_=<]|--", text))
    if len(texts) < 100:
        return []
    return [" ".join(rng.sample(texts, rng.choice((2, 3, 6)))) for _ in range(number)]


def generated(kind: str, number: int, rng: random.Random) -> list[str]:
    return [HARD[kind](rng, rng.choice((40, 100, 100, 300))) for _ in range(number)]
