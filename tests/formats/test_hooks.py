import io
import json
from collections import Counter

import pytest

from graphmem import Quote, State
from tests.support.hooks import payload, prompt, reply, spooled, texts, tool


def lines(*records):
    return io.BytesIO("".join(json.dumps(record) + "\n" for record in records).encode())


def claude_transcript(turns):
    messages = []
    for turn in range(turns):
        messages += [
            ("user", "go on"),
            (
                "assistant",
                [{"type": "tool_use", "id": f"t{turn}", "name": "Bash", "input": {"command": "ls"}}],
            ),
            ("user", [{"type": "tool_result", "tool_use_id": f"t{turn}", "content": "a.txt"}]),
            ("assistant", [{"type": "text", "text": "Done.\n"}]),
        ]
    return lines(
        *(
            {"type": role, "sessionId": "s", "uuid": f"u{number}", "message": {"content": content}}
            for number, (role, content) in enumerate(messages)
        )
    )


def claude_hooks(turn):
    return [prompt("go on"), tool(f"t{turn}", {"stdout": "a.txt", "stderr": ""}), reply("Done.")]


def codex_transcript(turns):
    records = [("session_meta", {"id": "s"})]
    for turn in range(turns):
        items = [
            {"role": "user", "content": "go on"},
            {"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": '{"cmd": "ls"}'},
            {"type": "function_call_output", "call_id": "c", "output": "a.txt"},
            {"role": "assistant", "content": "Done."},
        ]
        records.append(("event_msg", {"type": "task_started", "turn_id": f"turn{turn}"}))
        records += (("response_item", item) for item in items)
    return lines(*({"type": kind, "payload": body} for kind, body in records))


def codex_hooks(turn):
    within = {"turn_id": f"turn{turn}"}
    return [prompt("go on", **within), tool("c", "a.txt", **within), reply("Done.", **within)]


HOSTS = pytest.mark.parametrize(
    ("transcript", "hooks"),
    [(claude_transcript, claude_hooks), (codex_transcript, codex_hooks)],
    ids=["claude-code", "codex"],
)


@HOSTS
@pytest.mark.parametrize("hooked", [(0, 1), (1,)], ids=["from the start", "from the middle"])
def test_a_later_import_adds_only_what_hooks_missed(memory, store, namespace, transcript, hooks, hooked):
    spooled(store, namespace, *(record for turn in hooked for record in hooks(turn)))
    assert memory.import_file(transcript(2)).added == 8 - 4 * len(hooked)
    assert memory.import_file(transcript(2)).added == 0
    assert memory.import_file(transcript(3)).added == 4


@HOSTS
def test_hooks_add_nothing_to_an_earlier_import(memory, store, namespace, transcript, hooks):
    memory.import_file(transcript(2))
    spooled(store, namespace, *hooks(0), *hooks(1))
    assert memory.seq == 8


@HOSTS
def test_the_same_words_after_a_resumption_are_new(memory, store, namespace, transcript, hooks):
    memory.import_file(transcript(1))
    spooled(store, namespace, payload("SessionStart", source="resume"), *hooks(1))
    assert texts(memory, role="user") == ["go on", "go on"]
    assert memory.import_file(transcript(2)).added == 0


def test_an_edit_makes_what_rests_on_a_read_stale(memory, store, namespace):
    file = {"file_path": "/repo/a.py"}
    spooled(store, namespace, tool("t1", {"file": {"content": 'PORT = "80"\n'}}, "Read", file))
    state = State(id="port", type="knowledge", summary="80", cites=[Quote(event="e2", text='PORT = "80"')])
    memory.session("s").update(add=[state])
    patch = {"command": "*** Begin Patch\n*** Update File: a.py\n-80\n+90\n*** End Patch"}
    spooled(store, namespace, tool("t2", "Success.", "apply_patch", patch, turn_id="turn"))
    assert [each.id for each in memory.stale()] == ["port"]


def test_a_codex_subagent_has_a_linked_session(memory, store, namespace):
    spawned = tool("c1", '{"agent_id":"child"}', "spawn_agent", {"message": "list"}, turn_id="one")
    spooled(store, namespace, spawned, tool("c2", "a.txt", turn_id="two", agent_id="child"))
    assert [(each.id, each.parent) for each in memory.sessions()] == [("s", None), ("child", "e1")]


def test_an_image_is_kept_as_bytes(memory, store, namespace):
    image = {"type": "image", "file": {"base64": "iVBORw==", "type": "image/png"}}
    spooled(store, namespace, tool("t1", image, "Read", {"file_path": "a.png"}))
    assert memory.read("e2") == b"\x89PNG"


def test_real_payloads_replay_into_their_sessions(data, memory, store, namespace):
    folder = data / "claude-code-hooks"
    records = (folder / "tool-events.jsonl").read_bytes().splitlines()
    records += (
        json.dumps(each).encode() for each in json.loads((folder / "subagent-session.json").read_bytes())
    )
    assert spooled(store, namespace, *records).rejects() == {}
    sessions = {each.id[:8] + each.id[36:41]: each for each in memory.sessions()}
    assert {name: each.events for name, each in sessions.items()} == {
        "2c5e3796": 26,
        "2c5e3796/a77e": 2,
        "9db921cd": 1,
        "5948c2cf": 6,
        "5948c2cf/ad90": 5,
    }
    for name in ("2c5e3796/a77e", "5948c2cf/ad90"):
        call = memory.get(sessions[name].parent)
        assert (call.tool, call.session) == ("Agent", sessions[name[:8]].id)
    assert len(memory.requests(session=sessions["5948c2cf"].id)) == 1
    assert Counter(each.tool for each in memory.events() if each.error) == {"Bash": 1, "Read": 1}


def test_a_transcripts_copies_of_the_conversation_and_the_brief_are_left_out(embedded):
    ran = {"type": "hook_success", "command": "/bin/graphmem --store s hook", "stdout": "go on"}
    records = [
        {"type": "user", "message": {"content": "go on"}},
        {"type": "api-request-blob", "message": {"content": "go on"}},
        {"type": "attachment", "attachment": ran},
    ]
    embedded.import_file(lines(*(record | {"sessionId": "s"} for record in records)))
    assert texts(embedded) == ["go on"]
