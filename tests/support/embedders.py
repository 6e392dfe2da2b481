"""Stand-ins for models. They prove the plumbing; tests marked `model` run real ones."""

import re
import zlib

import numpy as np

SYNONYMS = {"feline": "cat", "canine": "dog", "automobile": "car"}


class Words:
    """A text is the sum of its words, and a few words mean the same as others."""

    def __init__(self, name="words", dimensions=48, fail_after=None):
        self.name, self.dimensions, self.fail_after = name, dimensions, fail_after
        self.seen = []

    def embed(self, texts):
        if self.fail_after is not None and len(self.seen) + len(texts) > self.fail_after:
            raise RuntimeError("out of credit")
        self.seen += texts
        return [*map(self.vector, texts)]

    def vector(self, text):
        seeds = (zlib.crc32(SYNONYMS.get(word, word).encode()) for word in re.findall(r"\w+", text.lower()))
        words = (np.random.default_rng(seed).normal(size=self.dimensions) for seed in seeds)
        return sum(words, np.zeros(self.dimensions))
