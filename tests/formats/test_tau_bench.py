import json

from tests.formats.histories import CHAT, answer, call, payloads, save, say


def test_runs_that_share_a_task_number_are_isolated_sessions_with_their_fields(memory, tmp_path):
    for chat in (CHAT, [*CHAT[:3], answer("c1", "Error: no such hotel")]):
        memory.import_file(save(tmp_path / "f", [{"task_id": 7, "trial": 0, "reward": 0.0, "traj": chat}]))
    assert [(session.events, session.isolated) for session in memory.sessions()] == [(5, True), (4, True)]
    assert memory.get("e1").fields == {"task": 7, "trial": 0, "reward": 0.0}
    assert [result.error for result in memory.events(kind="tool_result")] == [False, True]


def test_in_tau2_the_user_makes_calls_too(embedded, tmp_path):
    messages = [
        say("user", None, tool_calls=[{"id": "u", "name": "reboot", "arguments": {"b": 1, "a": "é"}}]),
        call("a", "look"),
        say("tool", "No signal", id="u", error=True),
    ]
    run = {"id": "r", "task_id": "[x]|y", "reward_info": {"reward": 1.0}, "messages": messages}
    embedded.import_file(save(tmp_path / "f", {"simulations": [run]}))
    reboot, _, result = embedded.events()
    assert (reboot.role, reboot.fields["reward"], embedded.read("e1")) == ("user", 1.0, '{"a": "é", "b": 1}')
    assert (result.call, result.error) == ("e1", True)


def test_the_airline_runs_pair_each_result_with_its_call(embedded, data):
    path = data / "tau-bench/gpt-4o-airline.json"
    messages = [message for run in json.loads(path.read_bytes()) for message in run["traj"]]
    report = embedded.import_file(path)
    assert (len(report.sessions), report.calls, report.results) == (200, 1164, 1164)
    assert (len(embedded.sessions()), report.not_understood) == (200, {})

    # In this file, each result directly follows its call.
    results = list(embedded.events(kind="tool_result"))
    assert [result.call for result in results] == [f"e{result.seq - 1}" for result in results]
    assert [(result.tool, embedded.read(result.id)) for result in results] == [
        (message["name"], message["content"] or "") for message in messages if message["role"] == "tool"
    ]


def test_the_telecom_runs_keep_who_called(embedded, data):
    path = data / "tau2-bench/telecom-gpt-4.1.json"
    messages = [
        message for run in json.loads(path.read_bytes())["simulations"] for message in run["messages"]
    ]
    report = embedded.import_file(path)
    assert (report.calls, report.unanswered_calls, report.orphan_results) == (689, 0, 0)
    assert sum(event.role == "user" for event in embedded.events(kind="tool_call")) == 482
    assert payloads(embedded, kind="tool_result") == [m["content"] for m in messages if m["role"] == "tool"]
