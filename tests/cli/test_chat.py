from pathlib import Path

import pytest

from tests.support.chat_server import calls

TOOLS = Path(__file__).parents[2] / "examples" / "hotel_tools.py"


@pytest.fixture
def chat(cli, server):
    return lambda *more, **settings: cli("chat", "--model", "m", "--base-url", server.url, *more, **settings)


def test_answers_go_to_stdout_and_the_work_to_stderr(chat, server):
    server.play(calls(("get_price", {"hotel": "Aurora"})), "[bold]$200\x1b[2J", "Bye.")
    shown = chat("--tools", TOOLS, input="The price?\r\n\nThanks.\n")
    assert shown.stdout == "[bold]$200\ufffd[2J\nBye.\n"
    assert "Aurora costs $200" in shown.stderr
    assert shown.stderr.count("may have dropped the tools") == 1
    assert "2 steps, 200 tokens in (80 cached), 20 out" in shown.stderr
    assert [each["function"]["name"] for each in server.requests[0]["tools"]][-2:] == ["get_price", "book"]


def test_a_request_that_stopped_at_a_limit_is_resumed(chat, server):
    server.play(calls(("memory_grep", {"pattern": "x"})), "Nothing.")
    assert "--resume" in chat("Look.", "--max-steps", 1, code=1).stderr
    assert chat("--resume").stdout == "Nothing.\n"


@pytest.mark.parametrize(("source", "cause"), [("def (", "SyntaxError"), ("import os", "no public function")])
def test_a_bad_file_of_tools_is_refused_before_a_store_is_made(chat, tmp_path, source, cause):
    (tmp_path / "tools.py").write_text(source)
    assert cause in chat("Hi.", "--tools", tmp_path / "tools.py", code=2).stderr
    assert not (tmp_path / "embedded").exists()
