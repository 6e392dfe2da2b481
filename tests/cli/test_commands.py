import base64
import json

import pytest

CHAT = json.dumps([{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}])


def test_the_demo_tells_the_same_story_twice_and_adds_nothing(any_cli):
    first, log = any_cli("demo").stdout, any_cli.json("log")
    second = any_cli("demo").stdout
    assert first.partition("5. A busy")[0] == second.partition("5. A busy")[0]
    assert any_cli.json("log") == log
    for shown in ("it is cheaper [stale]", "17:    Cancelling costs $80", "[superseded by keep-a]"):
        assert shown in first
    made, _, refreshed = first.partition("5. A busy")[2].partition("6. The file")
    assert "[stale]" not in made
    assert refreshed.count("[stale]") == 3
    assert "Never run" not in refreshed
    suggested = [line.partition("#")[0].split()[1:] for line in first.splitlines() if "  graphmem " in line]
    assert len(suggested) > 3
    assert all(any_cli(*command).stdout for command in suggested)


def test_a_trace_quotes_its_evidence_and_says_where_it_was_cut(told):
    assert "“Cancelling costs $80”" in told("trace", "keep-a").stdout
    assert "go on from fee-a" in told("trace", "keep-a", "--depth", 1).stdout


def test_as_of_answers_from_the_past(told):
    [moved] = told.json("grep", "-F", "$160", "--tool", "get_price")
    assert {state["id"] for state in told.json("stale", "--as-of", moved["id"])} == {"price-b", "book-a"}
    assert told.json("stale") == []


def test_grep_exits_with_1_on_no_match_and_says_when_it_stopped(told):
    assert told.json("grep", "zebra", code=1) == []
    assert "--first 1" in told("grep", "e", "-n", 1).stderr


def test_log_gives_the_last_events_oldest_first(told):
    assert told.json("log", "-n", 2) == told.json("log")[-2:]


def test_cypher_takes_parameters(told):
    query = "MATCH (s:State {namespace: $namespace, id: $id}) RETURN s.summary AS summary"
    assert told.json("cypher", query, "-p", "id=price-b") == [{"summary": "B costs $220"}]
    assert "B costs $220" in told("cypher", "-", "-p", "id=price-b", input=query).stdout


def test_raw_output_is_byte_exact(cli, embedded):
    data = b"\xff\x00\x1b[31m\r\nno newline"
    event = embedded.session("s").tool("dump", {}, data)
    assert cli("show", event.id, "--raw").stdout_bytes == data
    assert base64.b64decode(cli.json("show", event.id)["payload"]["base64"]) == data


def test_an_import_from_stdin_adds_nothing_the_second_time(cli):
    assert "Added 2 events." in cli("import", "-", "--session", "chat", input=CHAT).stdout
    assert cli.json("import", "-", "--session", "chat", input=CHAT)["added"] == 0


@pytest.mark.parametrize("content", [CHAT[:-9], None])
def test_a_failed_import_leaves_no_store(cli, tmp_path, content):
    path = tmp_path / "chat.json"
    if content:
        path.write_text(content)
    assert "chat.json" in cli("import", path, code=2).stderr
    assert not (tmp_path / "embedded").exists()


def test_an_export_pipes_into_an_import(told, any_cli):
    any_cli("import", "-", input=told("export").stdout_bytes)
    assert any_cli.json("states") == told.json("states")


def test_settings_are_checked_before_a_store_is_made_and_read_back(cli, tmp_path):
    assert "tool_rule" in cli("configure", "-", input='{"tool_rule": []}', code=2).stderr
    assert not (tmp_path / "embedded").exists()
    printed = cli("configure", "-", input='\ufeff{"tool_rules": [{"tool": "move", "action": true}]}').stdout
    assert json.loads(printed)["tool_rules"] == [{"tool": "move", "action": True}]
    assert cli("configure", "-", input=printed).stdout == cli("configure").stdout == printed


def test_a_context_for_an_unknown_session_says_so(told):
    unknown = told("context", "--session", "typo", "--json")
    assert "no session 'typo'" in unknown.stderr
    assert json.loads(unknown.stdout)["text"]
    assert told("context", "--session", told.json("sessions")[-1]["id"]).stderr == ""
