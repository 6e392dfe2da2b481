"""Fit the weight of each trigram.

A weight starts as how often a token begins at the trigram's middle byte. All weights are then moved so that
whole texts come out a little high: falling short costs far more than going over.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, sparse
from tokenizers import Tokenizer

from benchmarks.estimate import texts
from benchmarks.estimate.hard_text import HARD
from graphmem.rendering.estimate import BASE, CLASSES, PER_TOKEN, trigrams

SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
_LATIN = (
    "af ca cs cy da de eo es et eu fi fr ga gl hr hu id is it lt lv ms nb nl pl pt_BR ro sk sl sq sv tr vi"
)
_OTHER = "ar el he hi ja ko ru th uk zh_CN"
_TRIGRAMS = BASE**3


@dataclass
class Sample:
    counts: Any
    """A sparse matrix: how often each text has each trigram."""
    tokens: Any
    is_hard: Any
    prior: Any


def sample(data: Path, locales: Path) -> Sample:
    rng = random.Random(0)
    usual = [text for name, size in texts.SOURCES.items() for text in texts.histories(data / name, size, rng)]
    usual += texts.standard_library(600, rng)
    hard = [text for kind in HARD for text in texts.generated(kind, 120, rng)]
    for languages, size in ((_LATIN, 160), (_OTHER, 20)):
        hard += [text for name in languages.split() for text in texts.translations(locales / name, size, rng)]

    rows = [np.asarray(trigrams(text)) for text in usual + hard]
    encodings = Tokenizer.from_pretrained(SMOL).encode_batch(usual + hard)
    tokens = np.array([len(each) for each in encodings], float)
    # GPT-2 takes a token for each space of an indent, which later tokenizers do not.
    second = Tokenizer.from_pretrained(GPT2).encode_batch([re.sub("  +", " ", text) for text in hard])
    tokens[len(usual) :] = np.maximum(tokens[len(usual) :], [len(each) for each in second])

    # A token of a byte-level vocabulary has a character for each byte. SmolLM2 drops a few rare bytes.
    ends = (np.cumsum([0, *map(len, each.tokens)]) for each in encodings)
    aligned = [(row, row[end[:-1]]) for row, end in zip(rows, ends, strict=True) if end[-1] == len(row)]
    seen, starts = (
        np.bincount(np.concatenate(each), minlength=_TRIGRAMS) for each in zip(*aligned, strict=True)
    )

    columns = np.concatenate(rows)
    counts = sparse.csr_array(
        (np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), _TRIGRAMS)
    )
    counts.sum_duplicates()
    return Sample(counts, tokens, np.arange(len(rows)) >= len(usual), (starts + 2) / (seen + 2))


def fit(sample: Sample, margin: float = 1.08, hard_margin: float = 1.09, stiffness: float = 1.5) -> bytes:
    counts, tokens, prior = sample.counts, sample.tokens, sample.prior
    wanted = tokens * np.where(sample.is_hard, hard_margin, margin)
    short, over = np.where(sample.is_hard, 60, 10) / tokens, np.where(sample.is_hard, 0.1, 1) / tokens
    # Digits and bytes outside ASCII stay at a whole token, so no script depends on having been in the sample.
    is_fixed = np.isin(np.arange(_TRIGRAMS) // BASE % BASE, [CLASSES.index("0123456789"), len(CLASSES)])
    scale = 1 / np.sqrt(stiffness + counts.power(2).T @ (3 / tokens))

    def loss(scaled: Any) -> tuple[float, Any]:
        weights = scaled * scale
        error, moved = counts @ weights - wanted, weights - prior
        pull = error * np.where(error < 0, short, over)
        return pull @ error + stiffness * moved @ moved, 2 * (counts.T @ pull + stiffness * moved) * scale

    bounds = optimize.Bounds(is_fixed / scale, np.where(is_fixed, 1, 1.5) / scale)
    best = optimize.minimize(
        loss, prior / scale, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 80, "maxcor": 5}
    )
    return bytes(np.rint(best.x * scale * PER_TOKEN).astype(np.uint8))
