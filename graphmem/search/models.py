"""The embedder and the reranker: objects that the user gives, or models by name."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from graphmem.model.errors import InputError, ModelError
from graphmem.model.text import one_line, printable
from graphmem.search.local import LocalEmbedder, LocalReranker, ModelName, as_first_released, load
from graphmem.stores.vectors import Vector

SUGGESTED_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Embedder(Protocol):
    """A namespace remembers an embedder by its `name`, if it has one, and otherwise by its class."""

    def embed(self, texts: list[str], /) -> Any:
        """One vector for each text, as lists of numbers or as an array."""


class Reranker(Protocol):
    def rerank(self, query: str, texts: list[str], /) -> Any:
        """One number for each text. Higher is better."""


class Embedding:
    """An embedder whose answers are checked, and scaled to length 1."""

    def __init__(self, given: ModelName | Embedder) -> None:
        self._model = _model(given, LocalEmbedder, "embedder", "embed")
        self.name = _name_of(self._model)
        self.is_local = isinstance(self._model, LocalEmbedder)
        self.agreeing: dict[tuple[str, str, int], Embedding] = {}
        """Which of its `variants` made a namespace's vectors, by the namespace, its model and its epoch."""

    def variants(self) -> list["Embedding"]:
        earlier = as_first_released(self._model) if self.is_local else None
        return [self, Embedding(earlier)] if earlier else [self]

    def load(self) -> None:
        _load(self._model)

    def is_named(self, name: str) -> bool:
        """The library's own models go by their names with or without their owner."""
        return name.removeprefix("sentence-transformers/") == self.name.removeprefix("sentence-transformers/")

    def fits(self, text: str) -> bool:
        with _blamed(f"the embedder {self.name}"):
            return not hasattr(self._model, "fits") or bool(self._model.fits(printable(text)))

    def of_texts(self, texts: Sequence[str]) -> Vector:
        with _blamed(f"the embedder {self.name}"):
            return _units(self._model.embed([*map(printable, texts)]), len(texts))

    def of_query(self, text: str) -> Vector:
        if hasattr(self._model, "embed_query"):
            with _blamed(f"the embedder {self.name}"):
                return _units([self._model.embed_query(printable(text))], 1).ravel()
        return self.of_texts([text]).ravel()


class Reranking:
    """A reranker whose answers are checked."""

    def __init__(self, given: ModelName | Reranker) -> None:
        self._model = _model(given, LocalReranker, "reranker", "rerank")

    def load(self) -> None:
        _load(self._model)

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        with _blamed(f"the reranker {_name_of(self._model)}"):
            scores = self._model.rerank(printable(query), [*map(printable, texts)])
            return [*map(float, _numbers(scores, len(texts), "number", axes=1))]


class Models(NamedTuple):
    """What the namespaces of one open memory share."""

    embedding: Embedding | None
    reranking: Reranking | None


def _model(given: object, local: Callable[[ModelName], object], what: str, method: str) -> Any:
    if isinstance(given, str | os.PathLike):
        return local(given)
    if not callable(getattr(given, method, None)):
        raise InputError(
            f"{what} must be a model's name or have a method `{method}`, which {type(given).__name__} lacks"
        )
    return given


def _load(model: object) -> None:
    """A model that cannot be loaded fails again when it is used, and is reported then."""
    if isinstance(model, LocalEmbedder | LocalReranker):
        with suppress(Exception):
            load(model)


def _name_of(model: object) -> str:
    names = (getattr(model, attribute, None) for attribute in ("name", "model_name", "model"))
    return printable(next((name for name in names if name and isinstance(name, str)), type(model).__name__))


@contextmanager
def _blamed(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ModelError(f"{model} failed ({type(error).__name__}: {one_line(str(error), 200)})") from error


def _numbers(answer: Any, count: int, each: str, *, axes: int) -> Vector:
    import numpy as np

    numbers = np.array([*answer], np.float32)
    if numbers.ndim != axes or len(numbers) != count or not numbers.size:
        raise ValueError(f"expected one {each} for each of {count} texts, but got the shape {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise ValueError("it gave a number that is not finite")
    return numbers


def _units(answer: Any, count: int) -> Vector:
    import numpy as np

    vectors = _numbers(answer, count, "vector", axes=2)
    # A zero vector has no direction, and Neo4j refuses it.
    vectors[~vectors.any(axis=1)] = 1
    vectors /= np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return vectors
