"""Real models by name: the two runtimes, windows, prefixes, and the stores that each may search."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from graphmem import InputError, LocalEmbedder, Memory, ModelError

pytestmark = pytest.mark.model
pytest.importorskip("onnxruntime", reason="install the onnx extra")
hub = pytest.importorskip("huggingface_hub", reason="install the onnx extra")

ONNX, TORCH, E5 = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
NOTES = ["My sister is allergic to peanuts.", "The build broke.", "Flights leave at noon."]
QUERY = "which food makes a relative ill?"
# Under 1,000 characters, and over 256 tokens.
CODE = "".join(f"x[{number}]=f(a,b);\n" for number in range(60)) + NOTES[0]


@pytest.fixture(scope="module")
def onnx():
    model = LocalEmbedder(ONNX)
    model.embed(["downloaded"])
    return model


@pytest.fixture(scope="module")
def torch():
    pytest.importorskip("sentence_transformers", reason="install the semantic extra")
    return LocalEmbedder(TORCH)


@pytest.fixture
def folder(onnx, tmp_path):
    """A copy of the model, with more files."""

    def copy(files):
        source = Path(hub.try_to_load_from_cache(ONNX, "config.json")).parent
        target = shutil.copytree(source, tmp_path / "model", dirs_exist_ok=True)
        for name, config in files.items():
            (target / name).parent.mkdir(exist_ok=True)
            (target / name).write_text(json.dumps(config), encoding="utf-8-sig")
        return target

    return copy


def embed(store, embedder, texts=NOTES, **options):
    with Memory.open(store, embedder=embedder, **options) as memory:
        for text in texts:
            memory.session(f"s{memory.seq}").message("user", text)
        return memory.index()


def best(store, embedder, query=QUERY, **options):
    with Memory.open(store, embedder=embedder, **options) as memory:
        hits = memory.search(query)
    assert hits.notices == ()
    assert "meaning" in hits[0].why
    return hits[0]


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def test_the_runtimes_give_the_same_vectors_and_windows(onnx, torch):
    texts = [*NOTES, CODE, "Größe 東京 🙂", "word " * 254, "word " * 255]
    assert min(map(cosine, onnx.embed(texts), torch.embed(texts))) > 0.9999
    assert [*map(onnx.fits, texts)] == [*map(torch.fits, texts)] == [True] * 3 + [False, True, True, False]


def test_a_store_embedded_by_one_runtime_works_with_the_other(store, namespace, onnx, torch):
    for name, first, second in ((f"{namespace}-a", onnx, torch), (f"{namespace}-b", torch, onnx)):
        embed(store, first, namespace=name)
        assert embed(store, second, ["The cat sleeps."], namespace=name).texts == 1
        assert best(store, second, namespace=name).id == "e1"
        assert best(store, first, "feline", namespace=name).id == "e4"


def test_other_vectors_under_the_same_name_are_refused_until_a_rebuild(tmp_path, folder):
    store = tmp_path / "store"
    embed(store, folder({}))
    changed = folder({"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    with Memory.open(store, embedder=changed) as memory:
        with pytest.raises(InputError, match=r"vectors differ.*rebuild"):
            memory.search(QUERY)
        memory.index(rebuild=True)
    assert best(store, changed).id == "e1"


@pytest.mark.parametrize(
    "payload", [CODE, CODE.encode(), "東京" * 450 + NOTES[0]], ids=["code", "bytes", "cjk"]
)
def test_every_word_of_a_passage_is_embedded(tmp_path, onnx, payload):
    seen = []
    watched = SimpleNamespace(fits=onnx.fits, embed=lambda texts: seen.extend(texts) or onnx.embed(texts))
    embed(tmp_path, watched, [*NOTES[1:], payload])
    assert not onnx.fits(CODE)
    assert all(map(onnx.fits, seen))
    assert any(text.endswith(NOTES[0]) for text in seen)
    if isinstance(payload, bytes) or payload == CODE:
        assert "".join(seen[2:]) == CODE
        assert best(tmp_path, watched).id == "e3"


def test_a_store_whose_passages_were_cut_keeps_working(tmp_path, onnx):
    embed(tmp_path, SimpleNamespace(name=TORCH, embed=onnx.embed), [CODE])
    assert embed(tmp_path, onnx).texts == 3
    assert best(tmp_path, onnx).id == "e2"


def test_a_folder_gives_its_window_and_prefixes(folder, onnx):
    prompts = {"prompts": {"query": "ask: ", "document": "say: "}}
    model = LocalEmbedder(
        folder(
            {"sentence_bert_config.json": {"max_seq_length": 8}, "config_sentence_transformers.json": prompts}
        )
    )
    assert (model.fits("a b c d"), model.fits("a b c d e")) == (True, False)
    assert cosine(model.embed_query("cat"), onnx.embed_query("ask: cat")) > 0.9999
    assert cosine(model.embed(["cat"])[0], onnx.embed_query("say: cat")) > 0.9999


def test_a_folder_that_cannot_be_run_says_why_and_keywords_still_work(tmp_path, folder, onnx):
    store = tmp_path / "store"
    embed(store, onnx)
    dense = folder({"modules.json": [{"type": "sentence_transformers.models.Dense"}]})
    with Memory.open(store, embedder=dense) as memory:
        with pytest.raises(ModelError, match="Dense"):
            memory.index()
        hits = memory.search("peanuts")
    assert hits[0].id == "e1"
    assert "keyword only" in hits.notices[0]


def test_another_passage_prefix_is_refused(tmp_path, onnx):
    embed(tmp_path, LocalEmbedder(ONNX, passage_prefix="passage: "))
    with pytest.raises(InputError, match="vectors differ"):
        best(tmp_path, onnx)


def test_e5_gets_its_prefixes_except_in_a_store_that_was_embedded_without(tmp_path, torch):
    e5, bare = LocalEmbedder(E5), LocalEmbedder(E5, query_prefix="", passage_prefix="")
    assert cosine(e5.embed_query("cat"), bare.embed_query("query: cat")) > 0.9999
    assert cosine(e5.embed(["cat"])[0], bare.embed_query("passage: cat")) > 0.9999
    embed(tmp_path / "new", e5)
    assert best(tmp_path / "new", e5).id == "e1"
    for other in (bare, torch):
        with pytest.raises(InputError, match="vectors differ"):
            best(tmp_path / "new", other)
    embed(tmp_path / "old", bare)
    assert best(tmp_path / "old", e5).score == best(tmp_path / "old", bare).score


def test_a_cached_model_needs_no_pytorch_no_network_and_sends_no_telemetry(tmp_path, onnx):
    embed(tmp_path, onnx)
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.modules["sentence_transformers"] = None
def audit(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
    if event == "import" and arguments[0] == "onnxruntime" and "ORT_DISABLE_TELEMETRY" not in os.environ:
        os._exit(4)
sys.addaudithook(audit)
import graphmem
hits = graphmem.Memory.open({str(tmp_path)!r}, embedder={TORCH!r}).search({QUERY!r})
assert hits[0].id == "e1" and not hits.notices and "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
