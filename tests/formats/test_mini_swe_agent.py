import json

from tests.formats.histories import answer, call, payloads, save, say


def test_a_code_block_is_a_call_and_a_format_error_is_injected(embedded, tmp_path):
    messages = [
        say("user", "Fix it"),
        say("assistant", "Hm"),
        say("user", "Give exactly one action."),
        say("assistant", "```bash\nls x\n```"),
        say("user", "<returncode>2</returncode>\n<output>\nNo x\n</output>"),
    ]
    embedded.import_file(save(tmp_path / "f", messages))
    assert payloads(embedded)[-2:] == ['{"command": "ls x"}', "No x\n"]
    assert (embedded.get("e3").injected, embedded.get("e6").error) == (True, True)


def test_raw_output_is_kept_and_the_exit_answers_the_last_call(embedded, tmp_path):
    clipped = answer("a", "lo…") | {"extra": {"raw_output": "long", "returncode": 0}}
    messages = [call("a", "bash"), clipped, call("b", "bash"), say("exit", "diff")]
    embedded.import_file(
        save(tmp_path / "f", {"trajectory_format": "mini-swe-agent-1.1", "messages": messages})
    )
    assert payloads(embedded, kind="tool_result") == ["long", "diff"]


def test_real_runs_have_one_call_for_each_reply(embedded, data):
    for path in sorted((data / "mini-swe-agent").glob("*.json")):
        run = json.loads(path.read_bytes())
        calls = sum(m["role"] == "assistant" for m in (run if isinstance(run, list) else run["messages"]))
        report = embedded.import_file(path)
        assert (report.calls, report.results, report.not_understood) == (calls, calls, {})
