"""Real tokens over estimated ones, on text that the fit did not see. Above 1 is an overrun."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from benchmarks.estimate import texts
from benchmarks.estimate.fit import GPT2, SMOL
from benchmarks.estimate.hard_text import HARD
from benchmarks.replay.runs import Message, text_of
from graphmem.context.compaction.sizes import PER_MESSAGE
from graphmem.rendering.estimate import estimate_tokens

WHISPER = "openai/whisper-tiny"
_LANGUAGES = {
    "Finnish, German, Spanish": "fi de es",
    "Latin-script languages outside the fit": "ast nn oc tl",
    "Russian, Arabic, Chinese": "ru ar zh_CN",
}


def contexts(run: list[Message], budget: int) -> Iterator[tuple[list[str], int]]:
    """A run cut into stretches that fill most of the budget, each with its estimate."""
    taken: list[str] = []
    tokens = 0
    for message in run:
        size = PER_MESSAGE + estimate_tokens(text_of(message))
        if size > budget:
            continue
        if tokens + size > budget:
            if tokens > budget * 0.75:
                yield taken, tokens
            taken, tokens = [], 0
        taken.append(text_of(message))
        tokens += size


def table(runs: list[list[Message]], locales: Path, budget: int) -> None:
    rng = random.Random(1)
    said = [re.sub("[\ud800-\udfff]", "?", text) for run in runs for each in run if (text := text_of(each))]
    groups = {"Pieces of coding runs": texts.pieces(said, 500, rng)}
    for title, names in _LANGUAGES.items():
        groups[title] = [
            text for name in names.split() for text in texts.translations(locales / name, 60, rng)
        ]
    groups["Generated hard text"] = [text for kind in HARD for text in texts.generated(kind, 20, rng)]
    rows = {
        f"Coding contexts of up to {budget:,} tokens": [
            each for run in runs for each in contexts(run, budget)
        ]
    }
    rows |= {title: [([text], estimate_tokens(text)) for text in group] for title, group in groups.items()}

    tokenizers = [Tokenizer.from_pretrained(name) for name in (SMOL, GPT2, WHISPER)]
    print("| Text | Samples | SmolLM2 | GPT-2 | Whisper |\n|---|--:|--:|--:|--:|")
    for number, (title, samples) in enumerate(rows.items()):
        cells = []
        for tokenizer in tokenizers if samples else ():
            framing = PER_MESSAGE * (number == 0)
            ratios = [
                sum(len(each) + framing for each in tokenizer.encode_batch(parts, add_special_tokens=False))
                / size
                for parts, size in samples
            ]
            cells.append(f"{np.median(ratios):.2f} ({max(ratios):.2f})")
        print(f"| {title} | {len(samples)} | {' | '.join(cells)} |", flush=True)
