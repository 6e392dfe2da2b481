import base64
import random

import pytest

from graphmem.log import batch, preparing
from graphmem.rules.terms import MINIFIED_PASSAGES, passages

NOISE = base64.encodebytes(random.Random(0).randbytes(150_000)).decode()
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def before_the_lock(monkeypatch):
    """Runs a function once, between a write's preparation and its lock."""
    monkeypatch.setattr(preparing, "HUGE_BYTES", 100_000)
    prepare = preparing.Prepared.prepare

    def arrange(function):
        def then(self, view):
            monkeypatch.setattr(preparing.Prepared, "prepare", prepare)
            prepare(self, view)
            function()

        monkeypatch.setattr(preparing.Prepared, "prepare", then)

    return arrange


def test_a_large_payload_is_packed_split_and_put_before_the_lock(embedded, before_the_lock, monkeypatch):
    def forbid():
        monkeypatch.setattr(batch, "pack", None)
        monkeypatch.setattr(batch, "passages_of", None)
        monkeypatch.setattr(embedded._log.store.blobs, "put", None)

    before_the_lock(forbid)
    result = embedded.session("s").tool("cat", {}, f"a heron\n{NOISE}")
    assert [hit.id for hit in embedded.search("heron")] == [result.id]
    assert len(embedded.grep(NOISE[77_000:77_040], literal=True)) == 1


def test_redaction_that_is_turned_on_meanwhile_holds_and_leaves_no_blob_behind(memory, before_the_lock):
    before_the_lock(lambda: memory.configure(redact=True))
    result = memory.session("s").tool("cat", {}, f"{SECRET}\n{NOISE}")
    assert not memory.grep(SECRET)
    assert [*memory._log.store.blobs.digests(memory.name)] == [result.sha256]


def test_a_forget_meanwhile_does_not_take_the_new_blob(memory, before_the_lock):
    said = memory.session("s").message("user", "forget this")
    before_the_lock(lambda: memory.forget(said.id))
    memory.session("s").tool("cat", {}, NOISE)
    assert not memory.verify().problems


@pytest.mark.parametrize("text", [NOISE, NOISE.replace("\n", ""), NOISE.replace("\n", "\\n")], ids=range(3))
def test_base64_is_not_indexed_as_words(text):
    assert len([*passages(text)]) <= 1


def test_only_the_start_of_minified_code_is_indexed():
    code = "function a(b,c){return b=d(c),e(b)};" * 10_000
    assert len([*passages(code)]) == MINIFIED_PASSAGES


@pytest.mark.parametrize("piece", ['{"city":"Oslo","id":12},', "OrderLineItem\n", "  x = f(y);\n", "東京"])
def test_other_dense_text_is_indexed_to_its_end(piece):
    text = piece * (150_000 // len(piece))
    assert [*passages(text)][-1].end == len(text)
