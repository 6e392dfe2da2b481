"""An embedding model in the ONNX format, run as sentence-transformers would run it, without PyTorch."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graphmem.stores.vectors import Vector

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_CONFIGS = ["config*.json", "modules.json", "sentence_bert_config.json", "tokenizer*.json", "1_Pooling/*"]
_MODULES = {"Transformer", "Pooling", "Normalize"}
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "lasttoken"}
# This export lacks the file that gives the window of its original, with whose vectors it must agree.
_WINDOWS = {"sentence-transformers/all-MiniLM-L6-v2": 256}
# Larger batches take more memory, and on a processor they are no faster.
_BATCH_TOKENS = 1_024


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


class OnnxModel:
    """Thread-safe."""

    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        folder = Path(name) if Path(name).is_dir() else _downloaded(name)
        weights = weights_in(folder)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ValueError(f"it needs tokenizer.json, and {' or '.join(_WEIGHTS)}")
        self.window, self._pooling = _window(folder), _pooling(folder)
        self._prompts = _config(folder, "config_sentence_transformers.json").get("prompts") or {}
        self._lowers = _config(folder, "sentence_bert_config.json").get("do_lower_case")
        self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8-sig"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.window)
        self._session = _session(weights)

    def prefix(self, *kinds: str) -> str:
        return next(filter(None, map(self._prompts.get, kinds)), "")

    def fits(self, text: str) -> bool:
        return not self._tokens(text).overflowing

    def encode(self, texts: Sequence[str], prefix: str) -> list[Vector]:
        ids = [self._tokens(prefix + text).ids for text in texts]
        vectors: dict[int, Vector] = {}
        for rows in _batches([*map(len, ids)]):
            vectors.update(zip(rows, self._run([ids[row] for row in rows]), strict=True))
        return [vectors[row] for row in range(len(texts))]

    def encode_query(self, text: str, prefix: str) -> Vector:
        return self.encode([text], prefix)[0]

    def _tokens(self, text: str) -> Any:
        return self._tokenizer.encode(text.lower() if self._lowers else text)

    def _run(self, batch: list[list[int]]) -> list[Vector]:
        import numpy as np

        ids, mask, types = np.zeros((3, len(batch), max(map(len, batch))), np.int64)
        for row, each in enumerate(batch):
            ids[row, : len(each)], mask[row, : len(each)] = each, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        output, *_ = self._session.run(
            None, {each.name: given[each.name] for each in self._session.get_inputs()}
        )
        if output.ndim == 2:
            return [*output]
        return [self._pooled(tokens[: len(each)]) for tokens, each in zip(output, batch, strict=True)]

    def _pooled(self, tokens: Any) -> Any:
        if self._pooling in ("mean", "max"):
            return getattr(tokens, self._pooling)(axis=0)
        return tokens[0 if self._pooling == "cls" else -1]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Texts of like length go together, so that little of the work is padding."""
    rows = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while rows:
        count = max(1, _BATCH_TOKENS // max(1, lengths[rows[0]]))
        yield rows[:count]
        rows = rows[count:]


def _session(weights: Path) -> Any:
    # The variable is read as the library starts, and the call is for Windows, which ignores it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options.intra_op_num_threads = int(threads)
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


def _downloaded(name: str) -> Path:
    """The weights come last, so a model that has them is whole, and the hub need not be asked."""
    import huggingface_hub as hub

    if not isinstance(weights := hub.try_to_load_from_cache(name, _WEIGHTS[0]), str):
        hub.snapshot_download(name, allow_patterns=[*_CONFIGS, f"{_WEIGHTS[0]}_data"])
        weights = hub.hf_hub_download(name, _WEIGHTS[0])
    return Path(weights).parents[1]


def _config(folder: Path, name: str) -> Any:
    return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}


def _window(folder: Path) -> int:
    model = _config(folder, "config.json")
    stated = _config(folder, "sentence_bert_config.json").get("max_seq_length")
    limits = (
        model.get("max_position_embeddings", 512),
        _config(folder, "tokenizer_config.json").get("model_max_length"),
    )
    return int(stated or _WINDOWS.get(model.get("_name_or_path")) or min(filter(None, limits)))


def _pooling(folder: Path) -> str:
    if others := {each["type"].rpartition(".")[2] for each in _config(folder, "modules.json")} - _MODULES:
        raise ValueError(f"only sentence-transformers can run its {', '.join(sorted(others))} module")
    config = _config(folder, "1_Pooling/config.json")
    flags = [key.removeprefix("pooling_mode_") for key in config if "_mode_" in key and config[key]]
    pooling = config.get("pooling_mode") or "+".join(_POOLINGS.get(flag, flag) for flag in flags) or "mean"
    if pooling not in _POOLINGS.values():
        raise ValueError(f"only sentence-transformers can do its pooling, {pooling}")
    return str(pooling)
