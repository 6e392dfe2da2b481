import json
import random
import statistics
from pathlib import Path

import pytest

from graphmem import State
from graphmem.rendering.estimate import estimate_tokens
from tests.context.hard_text import HARD


@pytest.fixture(scope="module", params=["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"])
def real(request):
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_pretrained(request.param)
    return lambda text: len(tokenizer.encode(text).ids)


@pytest.mark.parametrize("kind", HARD)
def test_the_estimate_is_not_under_a_real_tokenizer_on_hard_text(real, kind):
    rng = random.Random(7)
    for size in (100, 300, 2_000):
        text = HARD[kind](rng, size)
        assert estimate_tokens(text) >= real(text)


def test_the_estimate_is_high_but_not_wasteful_on_code(real):
    for module in (json.decoder, random, statistics):
        text = Path(module.__file__).read_text(encoding="utf-8")[:20_000]
        assert 1 <= estimate_tokens(text) / real(text) < 2.5


def test_the_estimate_is_about_a_third_high_on_real_messages(real, data):
    runs = json.loads((data / "tau-bench" / "gpt-4o-airline.json").read_bytes())[:20]
    texts = {each["content"] for run in runs for each in run["traj"] if len(each["content"] or "") > 100}
    ratios = [estimate_tokens(text) / real(text) for text in texts]
    assert min(ratios) >= 0.95
    assert 1.1 < statistics.median(ratios) < 1.45


def test_default_budgets_hold_under_a_real_tokenizer(real, embedded):
    rng, session = random.Random(3), embedded.session("s")
    for number, make in enumerate(HARD.values()):
        result = session.tool("read", {"n": number}, make(rng, 3_000))
        session.update(add=[State(id=f"s{number}", type="knowledge", summary="x" + make(rng, 40)[:200])])
        assert real(session.disclose(result.id, budget=500).text) <= 500
        assert real(session.context(700).text) <= 700


def test_any_text_has_a_count():
    assert estimate_tokens("") == 0
    assert estimate_tokens("\ud83d\x00") == 4
    assert estimate_tokens("ta" * 500) >= 200
