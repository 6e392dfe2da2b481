import json

from graphmem.context import brief as briefing
from graphmem.log.isolation import IsolationScope
from tests.summary.test_summarising import in_order, on, talk, write


def brief(memory, session="new"):
    return briefing.brief(IsolationScope.of(memory._view, session, isolated=False))


def test_an_imported_folder_is_told_in_order_of_time_with_dates(memory, tmp_path):
    (folder := tmp_path / "project").mkdir()
    for name, day, asked, reply in [
        ("a", 3, "Was Redis right?", "No, we drop Redis for Postgres."),
        ("b", 2, "Name the queue", "It is named jobs."),
        ("c", 1, "Pick a queue", "We use Redis."),
    ]:
        said = [("user", "<command-name>/clear</command-name>"), ("user", asked), ("assistant", reply)]
        about = {"sessionId": name, "timestamp": on(day).isoformat()}
        lines = ({"type": role, **about, "message": {"role": role, "content": text}} for role, text in said)
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    memory.import_file(folder)
    text = brief(memory)
    assert in_order(text, "2026-03-01", "We use Redis", "2026-03-02", "2026-03-03", "we drop Redis")
    assert "clear" not in text


def test_a_rule_outlasts_any_amount_of_later_work(memory, monkeypatch):
    monkeypatch.setattr(briefing, "_PROMPTS", 4)
    talk(memory.session("old"), "Set up CI. Never run git push --force.", "CI is set up.", on(1))
    talk(memory.session("secret", isolated=True), "Always whisper.", "I will.", on(1))
    for day in range(2, 8):
        talk(memory.session(f"day-{day}"), f"Task {day}", f"Task {day} is done.", on(day))
    text = brief(memory)
    assert "- e1 2026-03-01 user: Never run git push --force." in text
    assert not any(words in text for words in ("Set up CI", "whisper"))


def test_what_is_unfinished_or_outdated_by_another_session_is_said(embedded):
    first, second = embedded.session("first"), embedded.session("second")
    first.message("user", "Run the tests", at=on(1))
    first.tool("Bash", {"command": "pytest"}, "3 passed in 0.1s", at=on(1, 1))
    second.message("user", "Split the parser", at=on(2))
    write(second, "/r/lexer.py", on(2, 1))
    second.tool(
        "TodoWrite", {"todos": [{"content": "Move the tests", "status": "pending"}]}, "ok", at=on(2, 2)
    )
    assert in_order(brief(embedded), "lexer.py", "NOT RUN AGAIN since", "## Unfinished", "Move the tests")


def test_after_a_compaction_the_sessions_own_work_comes_first_and_once(embedded):
    talk(embedded.session("mine"), "Mend the parser", "The cause is a missing comma.", on(1))
    for day in range(2, 30):
        talk(embedded.session(f"day-{day}"), f"Task {day} " + "in detail " * 40, "It is done. " * 40, on(day))
    text = brief(embedded, "mine")
    assert in_order(text, "Mend the parser", "missing comma", "Task 29")
    assert text.count("Mend the parser") == 1
    assert briefing._count(text) < 1_850


def test_an_open_goal_is_told_once_and_a_done_one_not_at_all(memory):
    talk(session := memory.session("a"), "Plan the release", "It is planned.")
    goals = [{"id": "ship", "summary": "Ship version 2"}, {"id": "tag", "summary": "Tag it", "done": True}]
    session.update(add=[{"type": "goal", **each} for each in goals])
    for text in (brief(memory), brief(memory, "a")):
        assert text.count("Ship version 2") == 1
        assert "Tag it" not in text


def test_a_reflected_rule_is_listed_once_and_not_at_all_when_retired(memory):
    talk(memory.session("a"), "Fix the loop. Never run git push --force.", "The loop is fixed.")
    [id] = memory.reflect().added
    assert brief(memory).count("user: Never run git push") == 1
    assert id not in brief(memory)
    memory.retire(id)
    assert "--force" not in brief(memory)
