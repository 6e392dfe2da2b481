"""The real models, with their answers kept on disk so that only a first run is slow."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmem.search.local import ONNX_MINILM
from graphmem.search.models import Embedding


class _Cached:
    name: str

    def __init__(self, cache: sqlite3.Connection) -> None:
        self._cache = cache
        cache.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer BLOB)")

    def _answers(self, inputs: Sequence[Any], compute: Callable[[list[Any]], Any]) -> NDArray[np.float32]:
        keys = {each: sha256(ascii((self.name, each)).encode()).digest() for each in inputs}
        if missing := [each for each, key in keys.items() if not self._find(key)]:
            rows = zip(map(keys.get, missing), (each.tobytes() for each in compute(missing)), strict=True)
            with self._cache:
                self._cache.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)
        return np.array([np.frombuffer(self._find(keys[each])[0], np.float32) for each in inputs])

    def _find(self, key: bytes) -> Any:
        return self._cache.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()


class CachedEmbedder(_Cached):
    def __init__(self, cache: sqlite3.Connection, name: str | None = None) -> None:
        super().__init__(cache)
        self.name = name or ONNX_MINILM

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._answers(texts, self._model.of_texts)

    def fits(self, text: str) -> bool:
        return self._model.fits(text)

    @cached_property
    def _model(self) -> Embedding:
        return Embedding(self.name)


class CachedReranker(_Cached):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        pairs = [(query, text) for text in texts]
        return self._answers(pairs, lambda new: self._model.predict(new, batch_size=8)).ravel().tolist()

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import CrossEncoder

        return CrossEncoder(self.name)
