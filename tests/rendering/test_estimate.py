import json
import random
import re
import statistics
from pathlib import Path

import pytest

from benchmarks.estimate.hard_text import HARD
from graphmem import State
from graphmem.rendering.estimate import estimate_tokens

SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"


@pytest.fixture(scope="module", params=[SMOL, GPT2])
def real(request):
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_pretrained(request.param)
    if request.param == GPT2:
        # It takes a token for each space of an indent, which the estimate does not allow for.
        return lambda text: len(tokenizer.encode(re.sub("  +", " ", text)).ids)
    return lambda text: len(tokenizer.encode(text).ids)


@pytest.mark.parametrize("kind", HARD)
def test_the_estimate_is_not_under_a_real_tokenizer_on_hard_text(real, kind):
    rng = random.Random(7)
    for size in (100, 300, 2_000):
        text = HARD[kind](rng, size)
        assert estimate_tokens(text) >= real(text)


@pytest.mark.parametrize("real", [SMOL], indirect=True)
def test_the_estimate_is_high_but_not_wasteful_on_code(real):
    for module in (json.decoder, random, statistics):
        text = Path(module.__file__).read_text(encoding="utf-8")[:20_000]
        assert 1 <= estimate_tokens(text) / real(text) < 1.2


def test_the_estimate_is_a_little_high_on_real_messages(real, data):
    runs = json.loads((data / "tau-bench" / "gpt-4o-airline.json").read_bytes())[:20]
    texts = {each["content"] for run in runs for each in run["traj"] if len(each["content"] or "") > 100}
    ratios = [estimate_tokens(text) / real(text) for text in texts]
    assert min(ratios) >= 0.85
    assert 1.03 < statistics.median(ratios) < 1.3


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
    assert estimate_tokens(" " * 1_000) >= 125


def test_lines_counted_one_by_one_add_up_to_their_text():
    text = Path(statistics.__file__).read_text(encoding="utf-8")[:20_000]
    assert 1 <= sum(map(estimate_tokens, text.splitlines(keepends=True))) / estimate_tokens(text) < 1.1


@pytest.mark.parametrize(
    "sentence",
    [
        "Kokouksen pöytäkirja on valmis, tarkistakaa talousarvio huolellisesti ennen perjantaita. ",
        "Das Protokoll der Sitzung ist fertig, bitte prüft den Haushalt vor Freitag sorgfältig. ",
        "El acta de la reunión está lista, revisad el presupuesto con cuidado antes del viernes. ",
        "Протокол собрания готов, внимательно проверьте бюджет до пятницы. ",
        "محضر الاجتماع جاهز، يرجى مراجعة الميزانية قبل يوم الجمعة. ",
    ],
    ids=["Finnish", "German", "Spanish", "Russian", "Arabic"],
)
def test_a_compacted_list_in_another_language_fits_its_budget(real, embedded, sentence):
    session, messages = embedded.session("s"), []
    for turn in range(22):
        messages += [
            {"role": "user", "content": f"Jatka {turn}"},
            {"role": "assistant", "content": sentence * 8},
        ]
        assert sum(real(each["content"]) + 4 for each in session.compact(messages, budget=3_000)) <= 3_000
