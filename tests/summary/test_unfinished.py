import pytest


def open_lines(memory):
    return [line.text for line in memory.summary("s").open]


def test_tasks_are_followed_one_by_one(embedded):
    session = embedded.session("s")
    for number, subject in enumerate(["Write it", "Test it"], 1):
        session.tool("TaskCreate", {"subject": subject}, f"Task #{number} created")
    session.tool("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated")
    session.tool("TaskUpdate", {"taskId": "2", "status": "in_progress"}, "Updated")
    assert open_lines(embedded) == ["in progress: Test it"]


@pytest.mark.parametrize(("tool", "is_open"), [("get_order", True), ("transfer_to_human_agents", False)])
def test_work_with_no_reply_is_open_unless_it_was_handed_over(embedded, tool, is_open):
    session = embedded.session("s")
    session.message("user", "Where is my order")
    session.tool(tool, {}, "ok")
    assert open_lines(embedded) == ["work stopped at e3, with no reply to: Where is my order"] * is_open


def test_a_last_question_is_open_and_a_goodbye_is_not(embedded):
    session = embedded.session("s")
    session.message("user", "Is it shipped?")
    assert open_lines(embedded) == ["no reply to: Is it shipped?"]
    session.message("assistant", "It is.")
    session.message("user", "Thanks, bye.")
    assert open_lines(embedded) == []
