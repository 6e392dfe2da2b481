import json

from tests.formats.histories import payloads, save, say


def test_text_actions_become_calls_with_their_raw_output(embedded, tmp_path):
    steps = [
        {"action": "ls\n", "observation": "a.py b.py", "state": '{"working_dir": "/repo"}'},
        {"action": "submit", "observation": "diff"},
    ]
    history = [
        say("user", "Fix it"),
        say("assistant", "Look", action="ls\n"),
        say("user", "a.py <clipped>"),
        say("assistant", "Done", action="submit"),
    ]
    embedded.import_file(save(tmp_path / "f", {"trajectory": steps, "history": history}))
    assert payloads(embedded, kind="tool_call") == ['{"command": "ls"}', '{"command": "submit"}']
    assert payloads(embedded, kind="tool_result") == ["a.py b.py", "diff"]
    assert embedded.get("e3").fields == {"cwd": "/repo"}


def test_real_runs_have_one_call_for_each_step(embedded, data):
    observations = []
    for path in sorted((data / "swe-agent").glob("*.traj")):
        steps = json.loads(path.read_bytes())["trajectory"]
        observations += [step["observation"] for step in steps]
        report = embedded.import_file(path)
        assert (report.calls, report.unanswered_calls) == (len(steps), 0)
    assert payloads(embedded, kind="tool_result") == observations
