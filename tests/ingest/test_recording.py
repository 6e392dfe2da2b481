import json

import pytest

from graphmem import Memory
from tests.context.compaction.conversations import SYSTEM, chat_step, reply, user

HISTORY = [
    SYSTEM,
    user("Where is it?"),
    *chat_step([("a", {"id": 1}, "In Leeds")]),
    reply("In Leeds. Shall I reroute it?"),
    user("Yes"),
    *chat_step([("b", {"id": 1}, "In Leeds")]),
]


@pytest.fixture(params=["one process", "restarts"])
def added_by(request, store, namespace):
    """Compacts a list, and gives the texts that this added to the log."""
    with Memory.open(store, namespace=namespace) as memory:

        def compact(messages):
            before = memory.seq
            with Memory.open(store, namespace=namespace) as other:
                (other if request.param == "restarts" else memory).session("s").compact(messages)
            return [memory.read(event.id) for event in memory.events(first=before + 1)]

        yield compact


def test_a_repeat_is_new_and_the_same_list_is_not(added_by):
    assert len(added_by(HISTORY)) == 8
    assert added_by(HISTORY) == added_by(HISTORY[:3]) == []
    assert added_by([*HISTORY, reply("Again?"), user("Yes")]) == ["Again?", "Yes"]


def test_an_edit_adds_only_what_was_edited(added_by, memory):
    added_by(HISTORY)
    edited = [
        SYSTEM | {"content": "It is noon."},
        *HISTORY[1:3],
        HISTORY[3] | {"content": "[gone]"},
        *HISTORY[4:],
    ]
    assert added_by(edited) == ["It is noon.", "[gone]"]
    assert added_by([*edited, reply("Done.")]) == ["Done."]
    assert [each.id for each in memory.history("e4")] == ["e4", "e8"]


def test_a_list_that_its_caller_trims_loses_no_repeat(added_by):
    added_by(HISTORY)
    assert added_by([SYSTEM, *HISTORY[6:], reply("Again?"), user("Yes")]) == ["Again?", "Yes"]


def test_a_branch_and_the_way_back_add_only_the_branch(added_by):
    added_by(HISTORY)
    assert added_by([*HISTORY[:5], user("No")]) == ["No"]
    assert added_by(HISTORY) == []


def test_an_edit_in_place_is_noticed(embedded):
    session, messages = embedded.session("s"), [user([{"type": "text", "text": "Hello"}])]
    session.compact(messages)
    messages[0]["content"][0]["cache_control"] = {"type": "ephemeral"}
    session.compact(messages)
    messages[0]["content"][0]["text"] = "Goodbye"
    session.compact(messages)
    assert [event.preview for event in embedded.events()] == ["Hello", "Goodbye"]


def test_what_was_logged_by_other_means_is_not_logged_again(embedded, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(HISTORY[:4]))
    embedded.import_file(tmp_path / "chat.json", session="s")
    session = embedded.session("s")
    session.message("assistant", HISTORY[4]["content"])
    session.message("user", "Yes")
    session.tool("look", {"id": 1}, "In Leeds")
    session.compact(HISTORY)
    assert embedded.seq == 8


def test_a_pasted_digest_or_preview_is_a_message_like_any_other(embedded):
    session = embedded.session("s")
    messages = [user("Go."), *chat_step([("a", {}, "long " * 900)]), *chat_step([("b", {}, "wide " * 900)])]
    *_, digest, _, preview = session.compact(messages, 600)
    session.compact([*messages, reply("Yes?"), digest, reply("And?"), user(preview["content"])], 600)
    assert [embedded.read(id) for id in ("e7", "e9")] == [digest["content"], preview["content"]]
