"""What a model reads after a fold."""

import json
from dataclasses import replace

import pytest

from benchmarks.replay.facts import cuts, in_view, share_of
from benchmarks.replay.runs import run_in
from graphmem.context.compaction import digest
from tests.context.compaction.conversations import user

TOPICS = ("billing", "routing", "caching", "logging", "parsing", "locking", "paging", "signing", "mailing")
FACTS = (
    "The total is wrong because `apply_tax` runs before the discount.",
    "ModuleNotFoundError: No module named 'decimalfp'",
    "Never touch the migrations.",
    "41 passed",
)


def step(command, output="", says=None, code=0):
    call = {"name": "bash", "arguments": json.dumps({"command": command})}
    output = f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
    return [
        {
            "role": "assistant",
            "content": says,
            "tool_calls": [{"id": "c", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": "c", "content": output},
    ]


def wandering(number):
    """Looks around, with guesses that are worth less than a finding."""
    messages = []
    for at in range(number):
        topic, other = TOPICS[at % len(TOPICS)], TOPICS[at // len(TOPICS) % len(TOPICS)]
        guess = (
            f"Maybe the {topic} part is related to the {other} part in some way, as it might call into it."
        )
        messages += step(f"ls {topic}/{other}", "plain words " * 30, guess)
    return messages


def folded(memory, messages, budget=3_000):
    compacted = memory.session("s").compact([user("Fix the total."), *messages], budget)
    return next(each["content"] for each in compacted if str(each["content"]).startswith("[Folded"))


def facts_kept(memory):
    messages = [
        *step("python total.py", f"Traceback (most recent call last):\n{FACTS[1]}", code=1),
        *step("pytest", FACTS[3], says=FACTS[0]),
        user(FACTS[2]),
        *wandering(80),
    ]
    text = folded(memory, messages)
    return [fact for fact in FACTS if fact in text]


def test_the_facts_of_a_run_outlast_its_chatter(memory):
    assert facts_kept(memory) == [*FACTS]


def test_that_floor_fails_if_the_ranking_is_reversed(embedded, monkeypatch):
    notes_on = digest.notes_on
    monkeypatch.setattr(
        digest, "notes_on", lambda *a, **k: [replace(note, worth=-note.worth) for note in notes_on(*a, **k)]
    )
    assert FACTS[0] not in facts_kept(embedded)


def test_a_failed_command_shows_the_line_that_says_why(memory):
    output = "patching file django/db/a.py\nHunk #1 succeeded.\npatch: **** malformed patch at line 39: @@"
    text = folded(memory, [*step("patch -p1 < fix.patch", output, code=2), *wandering(40)])
    assert "malformed patch at line 39" in text
    assert "returncode" not in text


@pytest.mark.parametrize("is_reverted", [False, True])
def test_an_edit_that_was_reverted_gives_no_excerpt(memory, is_reverted):
    line = "    return round(total * rate, places) + surcharge"
    messages = [
        *step(f"cat >> total.py <<'EOF'\n{line}\nEOF"),
        *step("git checkout -- total.py") * is_reverted,
    ]
    text = folded(memory, [*wandering(20), *messages, *step("ls", "plain words " * 1_500)], 6_000)
    assert (line in text.partition("## Excerpts")[2]) is not is_reverted


def test_a_slash_commands_expansion_is_not_quoted_as_the_users_words(embedded):
    command = user("<command-name>/deploy</command-name>\n" + "Always check the cluster first. " * 60)
    text = folded(embedded, [*wandering(2), command, *wandering(40)])
    assert "/deploy\n" in text
    assert "cluster" not in text.partition("<memory>")[0]


def test_a_long_real_run_folds_into_its_diagnosis(embedded, data):
    run = run_in(data / "mini-swe-agent" / "deepseek-django-13265.traj.json")
    end = next(at for at in range(3 * len(run) // 4, len(run)) if run[at]["role"] == "assistant")
    [text] = (each["content"] for each in embedded.session("s").compact(run[:end]) if "[Folded" in str(each))
    findings = text.partition("## Findings and decisions")[2].partition("\n## ")[0]
    assert "before" in findings
    assert "AlterOrderWithRespectTo" in findings
    assert "malformed patch at line 39" in text
    assert "@@ -617" not in text.partition("## Excerpts")[2]


def test_most_facts_of_real_runs_stay_in_view(embedded, data):
    facts = in_view([*cuts(data)], lambda run: embedded.namespace(run).session("s").compact)
    assert float(share_of(facts)) >= 0.83


def test_a_file_that_was_changed_long_ago_is_still_named(embedded):
    messages = [*step("sed -i s/a/b/ src/rates.py"), *wandering(300)]
    assert "src/rates.py" in folded(embedded, messages).partition("## Changes")[2].partition("\n## ")[0]


def test_the_users_words_after_a_note_of_the_hosts_are_kept(embedded):
    asked = user("<ide_opened_file>The user opened a.py</ide_opened_file>\nKeep the old URL.")
    words = folded(embedded, [*wandering(2), asked, *wandering(40)]).partition("<memory>")[0]
    assert "Keep the old URL." in words
    assert "opened" not in words
