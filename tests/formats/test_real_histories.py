import json
import random
import re

import pytest

from tests.formats.histories import save


def claude_code_calls(text):
    messages = (json.loads(line).get("message", {}) for line in text.splitlines())
    blocks = [
        block for each in messages if isinstance(each.get("content"), list) for block in each["content"]
    ]
    return len({block["id"] for block in blocks if block["type"] == "tool_use"})


def mini_swe_agent_calls(text):
    run = json.loads(text)
    return sum(each["role"] == "assistant" for each in (run if isinstance(run, list) else run["messages"]))


def calls_in(steps):
    return sum(len(step.get("tool_calls") or []) for step in steps)


def matches(pattern):
    return lambda text: len(re.findall(pattern, text))


# By folder: its format, its calls, and a way to count them that shares nothing with the importers.
HISTORIES = {
    "claude-code": ("claude-code", 688, "*.jsonl", claude_code_calls),
    "codex": ("codex", 135, "*.jsonl", matches(rb'"type": ?"(?:function|custom_tool)_call"')),
    "swe-agent": ("swe-agent", 29, "*.traj", lambda text: len(json.loads(text)["trajectory"])),
    "mini-swe-agent": ("mini-swe-agent", 230, "*.json", mini_swe_agent_calls),
    "atif": ("atif", 84, "*.json", lambda text: calls_in(json.loads(text)["steps"])),
    "openai-responses": ("openai-responses", 32, "*.json", matches(rb'"type": ?"\w+_call"')),
    "prolong-arc": ("prolong", 460, "scorecard.json", lambda text: json.loads(text)["total_actions"]),
    "tau2-bench": (
        "tau2-bench",
        1423,
        "*.json",
        lambda text: sum(calls_in(run["messages"]) for run in json.loads(text)["simulations"]),
    ),
    "tau-bench": (
        "tau-bench",
        1164,
        "*.json",
        lambda text: sum(calls_in(run["traj"]) for run in json.loads(text)),
    ),
}


@pytest.mark.parametrize("folder", HISTORIES)
def test_every_real_history_imports_all_its_calls_and_only_once(memory, data, folder):
    format, calls, files, count = HISTORIES[folder]
    assert sum(count(path.read_bytes()) for path in (data / folder).rglob(files)) == calls
    report = memory.import_file(data / folder)
    assert (report.formats, report.calls, report.not_understood) == ([format], calls, {})
    assert sum(1 for _ in memory.events(kind="tool_call")) == calls
    assert (memory.import_file(data / folder).added, memory.seq) == (0, report.added)


@pytest.mark.parametrize(
    "files", ["claude-code/experiments-worktrees/*.jsonl", "codex/long-*.jsonl", "prolong-arc/ft09/logs.txt"]
)
def test_a_file_imported_as_it_grows_gives_the_events_of_one_import(embedded, data, tmp_path, files):
    [path] = data.glob(files)
    content = path.read_bytes()
    for cut in [*sorted(random.Random(1).sample(range(200, len(content)), 4)), len(content)]:
        embedded.import_file(save(tmp_path / path.name, content[:cut]))
    whole = embedded.namespace("whole")
    assert whole.import_file(path).added > 10
    grown, once = ([(e.key, e.call, e.fields) for e in each.events()] for each in (embedded, whole))
    assert grown == once
