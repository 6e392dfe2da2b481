import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from benchmarks.estimate.hard_text import HARD
from graphmem import InputError, NotFoundError, Quote, State
from graphmem.context import progress
from graphmem.context.disclosure import Disclosures, disclose
from graphmem.rendering.estimate import estimate_tokens


def to_the_end(session, id, **options):
    pages = [session.disclose(id, **options)]
    while pages[-1].next:
        pages.append(session.disclose(id, **options))
    return pages


@pytest.fixture
def trip(memory):
    session = memory.session("trip")
    session.message("user", "Look at booking HX12345.")
    terms = session.tool("get_terms", {"booking": "HX12345"}, f"{'Lorem. ' * 99}Fee: $80, unless ill.")
    fee = State(id="fee", type="attribute", summary="It is $80", cites=[Quote(event=terms.id, text="$80")])
    session.update(add=[fee, State(id="stay", type="judgement", summary="Stay", derived_from=["fee"])])
    return session


def test_a_state_opens_step_by_step_down_to_raw_output(memory, trip):
    seq = memory.seq
    content, neighbours, spans, raw = to_the_end(trip, "fee")
    assert 'cites e3 "$80"' in content.text
    assert content.text.endswith('disclose("fee", level=2)')
    assert "premise of stay (judgement): Stay" in neighbours.text
    assert "Fee: $80, unless ill." in spans.text
    assert raw.raw == memory.read("e3") not in spans.text
    assert trip.disclose("fee") == content
    assert trip.disclose("fee", level=3) == spans
    assert memory.seq == seq


def test_progress_belongs_to_one_request_session_and_namespace(memory, trip):
    trip.disclose("fee")
    assert memory.session("other").disclose("fee").level == 1
    other = memory.namespace(memory.name + "-2").session("trip")
    other.update(add=[State(id="fee", type="attribute", summary="Another")])
    assert other.disclose("fee").level == 1
    assert memory.session("trip").disclose("fee").level == 2
    trip.message("user", "Again")
    assert trip.disclose("fee").level == 1


def test_what_has_moved_says_so(trip):
    newer = trip.tool("get_terms", {"booking": "HX12345"}, "Free")
    trip.update(add=[State(id="free", type="attribute", summary="Free", supersedes=["fee"])])
    assert all("SUPERSEDED by free" in page.text for page in to_the_end(trip, "fee"))
    assert "STALE: fee was superseded by free" in trip.disclose("stay").text
    result = trip.disclose("e3").text
    assert f"SUPERSEDED by {newer.id}" in result
    assert 'answers e2 get_terms {"booking": "HX12345"}' in result
    assert "booking came from 16-23 of e1" in result


def test_an_entity_lists_its_mentions_in_the_sessions_world(memory, trip):
    alone = memory.session("alone", isolated=True)
    secret = alone.message("user", "Mine is HX12345 too.")
    assert "- e1 " in (text := trip.disclose("entity:HX12345").text)
    assert f"- {secret.id} " not in text
    assert "- e1 " not in alone.disclose("entity:HX12345").text
    with pytest.raises(NotFoundError, match="isolated"):
        alone.disclose("e1")


def test_a_long_request_lists_every_step_once(embedded):
    session = embedded.session("s")
    for number in range(110):
        session.tool("step", {"n": number}, "ok")
    text = "\n".join(page.text for page in to_the_end(session, "req1", budget=400))
    assert [line.split()[1] for line in text.splitlines() if line.startswith("- e")] == [
        f"e{n}" for n in range(1, 221)
    ]


def test_details_that_have_no_room_above_a_payload_are_the_next_level(memory):
    session = memory.session("s")
    result = session.tool("run", {}, "ok", fields={"log": "word " * 200 + "last"})
    first, second = to_the_end(session, result.id)
    assert "last" not in first.text
    assert "word last" in second.text


def test_pages_cover_a_payload_once_within_any_budget(memory):
    rng, session = random.Random(5), memory.session("s")
    payloads = [make(rng, 700) for make in rng.sample(list(HARD.values()), 4)]
    for payload in [*payloads, rng.randbytes(400), "", "\n" * 700, "a\r\n\ud83d\x00\x1b[2J" * 90]:
        id = session.tool("read", {}, payload).id
        count, pages = rng.choice([estimate_tokens, len]), []
        while not pages or pages[-1].next == (1, len(pages) + 1):
            budget = rng.randint(300, 900)
            pages.append(session.disclose(id, budget=budget, count_tokens=count))
            assert pages[-1].tokens == count(pages[-1].text) <= budget
            assert pages[-1].text.replace("\n", "").replace("\t", "").encode().count(b"\x1b") == 0
        assert payload[:0].join(page.raw for page in pages) == payload


def test_a_page_by_number_is_the_same_in_a_new_process(embedded):
    session = embedded.session("s")
    id = session.tool("read", {}, "".join(f"line {number}\n" for number in range(900))).id
    pages = to_the_end(session, id, budget=500)
    assert all(page.raw.endswith("\n") for page in pages)
    assert all(page.tokens > 400 for page in pages[:-1])
    assert pages[3].text.endswith(f'disclose("{id}", level=1, page=5)')
    assert disclose(embedded._view, "s", Disclosures(), id, page=5, budget=500) == pages[4]
    with pytest.raises(InputError, match=f"has {len(pages)} pages"):
        session.disclose(id, page=999, budget=500)


def test_a_page_of_a_huge_payload_counts_little_of_it(embedded):
    session, counted = embedded.session("s"), []
    id = session.tool("read", {}, "x" * 2_000_000).id
    session.disclose(id, count_tokens=lambda text: counted.append(len(text)) or len(text))
    assert sum(counted) < 20_000


def test_threads_each_get_a_page_of_their_own(embedded):
    session = embedded.session("s")
    id = session.tool("read", {}, "word " * 20_000).id
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: session.disclose(id, budget=300).page, range(20))) == [*range(1, 21)]


def test_progress_is_bounded(embedded, monkeypatch):
    monkeypatch.setattr(progress, "SESSIONS", 2)
    id = embedded.session("a").tool("read", {}, "word " * 20_000).id
    assert [embedded.session(each).disclose(id).page for each in "aabca"] == [1, 2, 1, 1, 1]


def test_a_forgotten_event_says_so(embedded, monkeypatch):
    session = embedded.session("s")
    id = session.tool("read", {}, "private").id
    session.disclose(id)
    reader = type(embedded._log.store.reader(embedded.name))
    events = reader.events
    monkeypatch.setattr(
        reader, "events", lambda *args, **rest: [replace(e, forgotten=True) for e in events(*args, **rest)]
    )
    assert "private" not in session.context().text
    assert f"{id} was forgotten" in session.disclose(id).text


@pytest.mark.parametrize("options", [{"level": 9}, {"level": 0}, {"page": -1}, {"page": "2"}, {"budget": 5}])
def test_a_bad_request_is_an_error_and_moves_nothing(embedded, options):
    session = embedded.session("s")
    id = session.tool("read", {}, "word " * 20_000).id
    with pytest.raises(InputError, match=next(iter(options))):
        session.disclose(id, **options)
    assert session.disclose(id).page == 1
