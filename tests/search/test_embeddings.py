"""Search by meaning through the public API: keeping up with the log, other models, and failing ones."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from graphmem import InputError, Memory, ModelError
from graphmem.sandbox import running
from graphmem.search.hybrid import Searcher
from tests.support.embedders import Words

needs_no_server = pytest.mark.parametrize("store", ["embedded"], indirect=True)


@pytest.fixture
def using(store, namespace):
    with ExitStack() as stack:
        yield lambda embedder=None, **more: stack.enter_context(
            Memory.open(store, namespace=namespace, embedder=embedder, **more)
        )


def say(memory, *texts):
    return [memory.session(f"s{memory.seq}").message("user", text).id for text in texts]


def fill(memory, count):
    history = [{"role": "user", "content": f"note {number}"} for number in range(count)]
    memory.import_file(io.BytesIO(json.dumps(history).encode()), session="notes")


def fact(summary):
    return {"id": "pet", "type": "fact", "summary": summary}


def test_a_search_embeds_a_small_backlog_and_finds_other_words(using):
    model = Words()
    memory = using(model)
    _, cat, _ = say(memory, "a dog", "a cat", "a car")
    assert model.seen == []
    hits = memory.search("feline")
    assert (hits[0].id, hits.backlog, hits.notices) == (cat, 0, ())
    assert "meaning" in hits[0].why


@needs_no_server
def test_a_large_backlog_is_reported_until_it_is_indexed(using):
    model = Words()
    memory = using(model)
    fill(memory, 300)
    hits = memory.search("note 7")
    assert (hits[0].snippet, hits.backlog, model.seen) == ("note 7", 300, [])
    assert "graphmem index" in hits.notices[0]
    told = []
    assert memory.index(progress=lambda *each: told.append(each)).texts == 300
    assert told == [(256, 300), (300, 300)]
    assert (memory.search("note 7").backlog, memory.index().events) == (0, 0)


def test_equal_text_is_embedded_once_and_with_its_speaker(using):
    model = Words()
    memory = using(model)
    for _ in range(2):
        say(memory, "a cat", "a cat")
        memory.session("chat").message("user", "a cat", name="Ann")
        memory.index()
    assert model.seen == ["a cat", "Ann: a cat"]


def test_a_huge_output_is_embedded_at_both_ends_only(using):
    model = Words()
    memory = using(model)
    log = "".join(f"line {number} is fine\n" for number in range(20_000)) + "cat " * 300
    result = memory.session("run").tool("build", {}, log)
    assert 30 < memory.index().texts < 40
    hit = memory.search("feline")[0]
    assert hit.id == result.id
    assert "cat" in log[hit.start : hit.end]


def test_states_follow_updates_and_the_past_keeps_its_meaning(using):
    memory = using(Words())
    session = memory.session("s")
    session.update(add=[fact("cat"), fact("cat or canine or car") | {"id": "other"}])
    memory.index()
    then = memory.as_of(memory.seq)
    session.update(update=[fact("dog")])
    assert [memory.search(word)[0].id for word in ("feline", "canine dog")] == ["other", "pet"]
    assert then.search("feline")[0].id == "pet"
    session.update(remove=["pet"])
    assert [hit.id for hit in memory.search("dog")] == ["other"]


@needs_no_server
def test_namespaces_and_the_sandbox_share_the_embedder(using):
    other = using(Words()).namespace("other")
    _, cat = say(other, "a dog", "a cat")
    assert other.python('search("feline")[0].id').value == cat


@pytest.mark.parametrize("other", [Words("other"), Words("words", 24)], ids=["name", "dimensions"])
def test_another_model_is_named_and_loses_no_write(using, other):
    first = using(Words())
    say(first, "a dog")
    first.search("dog")
    memory = using(other)
    [cat] = say(memory, "a cat")
    for use in (memory.index, lambda: memory.search("cat")):
        with pytest.raises(InputError, match=rf"embedded with words.*not {other.name}.*rebuild=True"):
            use()
    assert memory.index(rebuild=True).texts == 2
    assert memory.search("feline")[0].id == cat
    with pytest.raises(InputError, match="rebuild"):
        first.search("dog")


def test_a_rebuild_with_a_failing_model_keeps_the_old_vectors(using):
    memory = using(Words())
    say(memory, "a cat")
    memory.index()
    with pytest.raises(ModelError):
        using(Words("other", fail_after=0)).index(rebuild=True)
    assert memory.index().events == 0


def test_a_failing_embedder_loses_nothing_and_indexing_resumes(using, caplog):
    memory = using(Words(fail_after=256))
    fill(memory, 300)
    with pytest.raises(ModelError, match=r"embedder words failed.*out of credit"):
        memory.index()
    hits = memory.search("note 299")
    assert (hits[0].snippet, hits.backlog, len(memory.grep("note"))) == ("note 299", 44, 300)
    assert "out of credit" in hits.notices[0]
    assert "out of credit" in caplog.text
    assert using(Words()).index().texts == 44


@needs_no_server
@pytest.mark.parametrize("answer", [None, [], [[]], [1.0], [[1.0], [1.0]], [[float("nan")]], [["a"]]])
def test_a_malformed_answer_is_blamed_on_the_embedder(using, answer):
    memory = using(SimpleNamespace(name="odd", embed=lambda _texts: answer))
    say(memory, "a cat")
    with pytest.raises(ModelError, match="embedder odd failed"):
        memory.index()


def test_awkward_payloads_do_not_stop_indexing(using):
    memory = using(SimpleNamespace(embed=lambda texts: [[0] * len(text.encode()[:1]) * 48 for text in texts]))
    say(memory, "", "half \ud83d emoji", b"\0\1", b"caf\xe9")
    assert memory.index().texts == 2
    assert memory.search("emoji")[0].id == "e2"


def test_indexers_can_race(using):
    fill(using(), 300)
    memories = [using(Words()) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        assert {report.model for report in pool.map(Memory.index, memories)} == {"words"}
    assert memories[0].search("note 7").backlog == 0


@needs_no_server
def test_a_reranker_reorders_and_a_failing_one_is_passed_over(using):
    say(using(), "a cat one", "a cat two")
    best, second = using().search("cat")
    picky = SimpleNamespace(rerank=lambda _query, texts: [text == second.snippet for text in texts])
    assert using(reranker=picky).search("cat")[0].id == second.id
    hits = using(reranker=SimpleNamespace(rerank=lambda _query, _texts: [])).search("cat")
    assert hits[0].id == best.id
    assert "not reranked" in hits.notices[0]


@needs_no_server
def test_without_an_embedder_no_model_is_loaded_and_the_stored_one_is_named(using, store, namespace):
    memory = using(Words("sentence-transformers/all-MiniLM-L6-v2"))
    say(memory, "a cat")
    memory.index()
    with pytest.raises(InputError, match=r"embedded with .*MiniLM"):
        using().index()
    script = f"""
import sys, graphmem
hits = graphmem.Memory.open({store!r}, namespace={namespace!r}).search("cat")
assert hits and "MiniLM" in hits.notices[0] and "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_model_that_cannot_be_used_is_refused_before_a_store_is_made(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for embedder, advice in (
        ("all-MiniLM-L6-v2", r"pip install '\.\[semantic\]'"),
        ("Xenova/all-MiniLM-L6-v2", r"pip install '\.\[onnx\]'"),
        (len, "method `embed`"),
    ):
        with pytest.raises(InputError, match=advice):
            Memory.open(tmp_path / "store", embedder=embedder)
    assert not (tmp_path / "store").exists()


@pytest.mark.model
def test_real_models_find_what_shares_no_word_with_the_query(using, monkeypatch):
    pytest.importorskip("sentence_transformers", reason="install the semantic extra")
    memory = using("sentence-transformers/all-MiniLM-L6-v2", reranker="cross-encoder/ms-marco-MiniLM-L6-v2")
    nuts, *_ = say(memory, "My sister is allergic to peanuts.", "The build broke.", "Flights leave at noon.")
    query = "which food makes a relative ill?"
    assert using().search(query) == []
    steps, load, timed_run = [], Searcher.load_models, running._Run
    monkeypatch.setattr(Searcher, "load_models", lambda self: (load(self), steps.append("loaded")))
    monkeypatch.setattr(running, "_Run", lambda *given: steps.append("clock starts") or timed_run(*given))
    assert memory.python(f"search({query!r})[0].id", timeout=120).value == nuts
    assert steps[:2] == ["loaded", "clock starts"]
    hits = memory.search(query)
    assert (hits[0].id, hits.notices) == (nuts, ())
    assert {"meaning", "reranker"} <= hits[0].why.keys()
    assert using("all-MiniLM-L6-v2").index().events == 0
