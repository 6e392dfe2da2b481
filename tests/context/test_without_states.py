def test_an_intent_and_an_outcome_lose_markup_and_openers(memory):
    session = memory.session("s")
    session.message("user", "<pr_description>\nFix 2**3 in `a**b`\n</pr_description>")
    session.message("assistant", "Perfect! ## Summary\n**Fixed** it")
    [request] = memory.requests()
    assert (request.intent, request.outcome) == ("Fix 2**3 in `a**b`", "Summary Fixed it")


def test_a_board_reads_as_its_numbers(memory):
    memory.session("s").tool("ACTION1", {}, ("f" * 64 + "\n") * 64, fields={"score": 2, "level": 3})
    assert memory.requests()[0].outcome == "ACTION1 → level 3, score 2 (4,160 bytes)"


def test_what_was_asked_stays_in_the_context_of_a_long_request(memory):
    session = memory.session("s")
    session.message("user", "Mend the parser")
    for number in range(25):
        session.tool("Bash", {"command": f"make test{number}", "description": "Run it"}, "ok")
    text = session.context(budget=200).text
    assert "user: Mend the parser" in text
    assert "Bash make test24" in text


def test_the_hosts_notes_are_no_steps_but_stay_within_reach(memory):
    session = memory.session("s")
    asked = session.message("user", "Mend the parser")
    note = session.message("system", "Tools were added", injected=True)
    session.message("user", "A task ended", injected=True)
    session.result(session.call("Read", {"file_path": "/r/a.py"}, fields={"cwd": "/r"}), "x = 1")
    context = session.context()
    assert note.id not in context.ids
    assert "host: A task ended" in context.text
    assert "Read a.py\n" in context.text
    assert f"blank reasoning: {note.id}" in session.disclose(asked.request).text


def test_a_command_to_the_host_is_the_first_request_to_be_left_out(memory):
    session = memory.session("s")
    work = session.message("user", "Mend it")
    idle = session.message("user", "/model " + "x" * 100)
    session.message("user", "Go on")
    contexts = [session.context(budget=budget) for budget in range(80, 260, 10)]
    assert all(work.request in each.ids for each in contexts if idle.request in each.ids)
    assert any(work.request in each.ids and idle.request in each.left_out for each in contexts)


def test_a_task_shows_beyond_its_preamble_when_there_is_room(memory):
    session = memory.session("s")
    session.message("user", "You are in a repository. " * 8 + "Mend the parser.")
    session.tool("Bash", {"command": "make"}, "")
    assert "Mend the parser." in session.context().text
    assert "Bash → (no output)" in session.context().text
    assert "user: You are in a repository." in session.context(budget=120).text


def test_a_long_request_discloses_its_outcome_first(memory):
    session = memory.session("s")
    asked = session.message("user", "Mend the parser")
    for number in range(10):
        session.tool("Bash", {"command": f"make test{number}"}, "ok")
    session.message("assistant", "It is mended")
    assert session.disclose(asked.request, budget=100).text.splitlines()[1] == "- outcome: It is mended"


def test_a_ritual_gives_way_to_older_work(memory):
    work = memory.session("s").message("user", "Mend it")
    rituals = {memory.session(name).message("user", "Warmup").request for name in "abc"}
    shown = [set(memory.session("new").context(budget=budget).ids) for budget in range(40, 80, 2)]
    assert {work.request} in shown
    assert all(work.request in ids for ids in shown if ids & rituals)
