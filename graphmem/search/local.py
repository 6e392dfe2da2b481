"""Models that are given by name and run in this process, on ONNX Runtime or on sentence-transformers."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar

from graphmem.model.errors import InputError, lacks_extra
from graphmem.model.text import check_name
from graphmem.search.onnx import OnnxModel, weights_in

ModelName = str | os.PathLike[str]
Model = TypeVar("Model")

ONNX_MINILM = "Xenova/all-MiniLM-L6-v2"
_ONNX_PUBLISHERS = ("Xenova/", "onnx-community/")
# These were trained with prefixes that their configs do not give.
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")


class _Lazy(Generic[Model]):
    def __init__(self, load: Callable[[], Model]) -> None:
        self._load, self._loading = load, threading.Lock()
        self._model: Model | None = None

    def __call__(self) -> Model:
        with self._loading:
            if self._model is None:
                self._model = self._load()
            return self._model


class LocalEmbedder:
    """A model on the Hugging Face hub or in a folder, loaded when it is first used.

    `embedder="name"` is short for `embedder=LocalEmbedder("name")`. `query_prefix` and `passage_prefix` are
    put before each query and each stored text. They default to those that the model was trained with.

        embedder = LocalEmbedder("./models/nomic", query_prefix="search_query: ")
        memory = Memory.open("agent.graphmem", embedder=embedder)
    """

    def __init__(
        self, name: ModelName, *, query_prefix: str | None = None, passage_prefix: str | None = None
    ) -> None:
        self.name = check_name("a model's name", os.fspath(name))
        self._model = _Lazy(_loader(self.name))
        self._query, self._passage = query_prefix, passage_prefix
        self._is_e5 = bool(_E5.fullmatch(Path(self.name).name))

    def embed(self, texts: list[str]) -> Any:
        """A vector for each text."""
        return self._model().encode(texts, self._passage_prefix())

    def embed_query(self, text: str) -> Any:
        """The vector of a query."""
        return self._model().encode_query(text, self._prefix(self._query, "query: ", "query"))

    def fits(self, text: str) -> bool:
        """Whether the model reads all of a text."""
        return self._model().fits(self._passage_prefix() + text)

    def _passage_prefix(self) -> str:
        return self._prefix(self._passage, "passage: ", "document", "passage", "corpus")

    def _prefix(self, given: str | None, of_e5: str, *kinds: str) -> str:
        return given if given is not None else self._model().prefix(*kinds) or of_e5 * self._is_e5


def as_first_released(embedder: LocalEmbedder) -> LocalEmbedder | None:
    """The first release gave e5 no prefixes, and what it embedded must be searched in the same way."""
    if not embedder._is_e5:
        return None
    earlier = copy(embedder)
    earlier._is_e5 = False
    return earlier


class LocalReranker:
    def __init__(self, name: ModelName) -> None:
        self.name = check_name("a model's name", os.fspath(name))
        if not find_spec("sentence_transformers"):
            raise InputError(lacks_extra(self.name, "semantic"))
        self._model = _Lazy(partial(_pretrained, "CrossEncoder", self.name))
        self._using = threading.Lock()

    def rerank(self, query: str, texts: list[str]) -> Any:
        with self._using:
            return self._model().predict([(query, text) for text in texts], show_progress_bar=False)


def load(model: LocalEmbedder | LocalReranker) -> None:
    model._model()


class _TorchModel:
    def __init__(self, name: str) -> None:
        self._model = _pretrained("SentenceTransformer", name)
        # Its tokenizer cannot be used by two threads at once.
        self._using = threading.Lock()

    def prefix(self, *kinds: str) -> str:
        return next(filter(None, map(self._model.prompts.get, kinds)), "")

    def fits(self, text: str) -> bool:
        window, tokenizer = self._model.max_seq_length, getattr(self._model, "tokenizer", None)
        # Models of static word vectors have other tokenizers, and no window.
        if not window or not callable(tokenizer):
            return True
        with self._using:
            return bool(len(tokenizer(text, verbose=False)["input_ids"]) <= window)

    def encode(self, texts: Sequence[str], prefix: str) -> Any:
        with self._using:
            return self._model.encode_document(texts, prompt=prefix, show_progress_bar=False)

    def encode_query(self, text: str, prefix: str) -> Any:
        with self._using:
            return self._model.encode_query(text, prompt=prefix, show_progress_bar=False)


def _pretrained(kind: str, name: str) -> Any:
    import sentence_transformers

    build = getattr(sentence_transformers, kind)
    try:
        # Otherwise every start would ask the hub whether the model has changed.
        return build(name, local_files_only=True)
    except OSError:
        return build(name)


def _loader(name: str) -> Callable[[], OnnxModel | _TorchModel]:
    """Whatever sentence-transformers can run, it does run if it is installed."""
    folder = Path(name)
    if folder.is_dir():
        has_torch_weights = any(folder.glob("*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
        may_be_onnx = bool(weights_in(folder))
        only_onnx = may_be_onnx and not has_torch_weights
    else:
        may_be_onnx, only_onnx = True, name.startswith(_ONNX_PUBLISHERS)
    if not only_onnx and find_spec("sentence_transformers"):
        return partial(_TorchModel, name)
    if not may_be_onnx or not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise InputError(lacks_extra(name, "onnx" if only_onnx else "semantic"))
    if folder.is_dir():
        return partial(OnnxModel, name)
    name = name if "/" in name else f"sentence-transformers/{name}"
    return partial(OnnxModel, ONNX_MINILM if name == "sentence-transformers/all-MiniLM-L6-v2" else name)
