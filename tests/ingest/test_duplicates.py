import json
import tracemalloc

import pytest

from graphmem import Memory
from graphmem.ingest.pairing import Item
from graphmem.ingest.routes import FileMatcher
from graphmem.messages.markers import handle_of
from graphmem.messages.model import Part
from tests.formats.histories import CHAT, answer, call, lines, say
from tests.ingest.routes import as_transcript, imported
from tests.support.hooks import prompt, reply, spooled, texts, tool

SYSTEM = say("system", "You book hotels.")


def talk(*said):
    return [say(("user", "assistant")[at % 2], text) for at, text in enumerate(said)]


def added(memory, messages):
    before = memory.seq
    memory.session("s").compact(messages)
    return texts(memory, first=before + 1)


@pytest.mark.parametrize("order", ["list, file", "file, list", "list, file, file, list"])
def test_a_list_and_its_file_are_one(memory, order):
    for route in order.split(", "):
        if route == "list":
            memory.session("s").compact(CHAT)
        else:
            assert imported(memory, json.dumps(CHAT), session="s").events == 5
    assert memory.seq == 5


def test_a_file_adds_what_a_trimmed_list_lacked_once(memory):
    history = [*talk("Paris", "Sure?"), *CHAT[1:]]
    memory.session("s").compact(history[2:])
    assert [imported(memory, lines(history), session="s").added for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("first", ["list", "file"])
def test_another_run_in_the_session_keeps_its_own_yes(memory, first):
    one, other = talk("Paris", "Sure?", "yes", "Done."), talk("Rome", "Sure?", "yes", "Done.")
    if first == "list":
        memory.session("s").compact(one)
    else:
        imported(memory, lines(one), session="s")
    assert [imported(memory, lines(other[:end]), session="s").added for end in (2, 4, 4)] == [2, 2, 0]


def test_a_hooks_result_and_the_text_that_the_model_saw_are_one(memory, store, namespace):
    read = {"file_path": "/repo/a.py"}
    messages = [
        say("user", "Look"),
        say("assistant", [{"type": "tool_use", "id": "t1", "name": "Read", "input": read}]),
        say("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "1\tPORT = 80"}]),
        say("assistant", "It is 80.\n"),
    ]
    result = tool("t1", {"file": {"content": "PORT = 80"}}, "Read", read)
    spooled(store, namespace, prompt("Look"), result, reply("It is 80."))
    assert imported(memory, as_transcript(messages)).added == 0
    assert added(memory, messages) == []
    spooled(store, namespace, prompt("Look"), reply("It is 80."))
    assert memory.seq == 6


def test_hooks_go_on_past_an_import_in_the_same_words(memory, store, namespace):
    imported(memory, as_transcript(talk("go on", "Done.")))
    spooled(store, namespace, *[prompt("go on"), reply("Done.")] * 2)
    assert texts(memory) == ["go on", "Done."] * 2


def test_two_speakers_who_say_the_same_are_two(embedded):
    added(embedded, [say("user", "yes", name="buyer")])
    assert added(embedded, [say("user", "yes")]) == []
    assert added(embedded, [say("user", "yes", name="seller")]) == ["yes"]


@pytest.mark.parametrize("beside", ["", "Thanks\n"])
def test_a_handle_in_place_of_a_result_is_not_the_users_words(embedded, beside):
    added(embedded, [*talk("Go", "Well?"), answer("gone", "lost"), say("user", "Thanks")])
    assert added(embedded, [*talk("Go", "Well?"), say("user", beside + handle_of("a result", 3))]) == []


OLD = [
    SYSTEM,
    *talk("My PIN is 4711", "Sure?", "yes"),
    call("c", "pay"),
    answer("c", "paid"),
    say("user", "ok"),
]


@pytest.mark.parametrize(
    "new",
    [
        talk("Rome", "Sure?", "yes", "Booked.", "And back?", "Monday?", "yes", "Done."),
        [SYSTEM, *talk("Rome", "Sure?", "yes", "Booked.", "ok", "More?", "No")],
        [say("assistant", "Hello"), *talk("yes", "Sure?", "yes", "Booked.", "ok", "More?", "No")],
    ],
)
def test_a_new_list_is_logged_whole_though_forgotten_text_had_its_words(memory, store, namespace, new):
    added(memory, OLD)
    memory.forget(everything=True)
    assert added(memory, new) == [each["content"] for each in new]
    with Memory.open(store, namespace=namespace) as restarted:
        assert added(restarted, [*new, say("user", "yes")]) == ["yes"]


@pytest.mark.parametrize("route", ["list", "file"])
@pytest.mark.parametrize(
    ("again", "new"),
    [
        (OLD, []),
        (OLD[:2], []),
        ([*OLD, *talk("yes")], ["yes"]),
        ([SYSTEM, *OLD[3:]], []),
        ([say("system", "It is noon."), *OLD[1:]], ["It is noon."]),
        ([*OLD[:3], say("user", "no")], ["no"]),
        ([SYSTEM, say("user", "In short"), *OLD[2:]], ["In short"]),
    ],
    ids=["whole", "its opening", "grown", "trimmed", "other instructions", "a branch", "summarised"],
)
def test_forgotten_text_stays_out_when_its_old_list_comes_again(memory, route, again, new):
    if route == "list":
        added(memory, OLD)
    else:
        imported(memory, lines(OLD), session="s")
    memory.forget(everything=True)
    assert added(memory, again) == new
    assert imported(memory, lines(OLD), session="s").added == 0


def test_importing_a_run_again_keeps_none_of_it_in_memory(embedded):
    def peak(count):
        imported(embedded, lines(say("user", str(number)) for number in range(count)), session=f"s{count}")
        keys = [event.key for event in embedded.events(session=f"s{count}")]
        matcher = FileMatcher(embedded._view, f"s{count}")
        tracemalloc.start()
        try:
            for key in keys:
                matcher.match(item := Item(Part(kind="message", payload="", role="user"), 0, key))
                assert item.seq
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3_000) < 1.2 * peak(2_000)
