def bash(session, command, output="", **rest):
    return session.tool("Bash", {"command": command}, output, **rest)


def edit(session, old, new):
    return session.tool("Edit", {"file_path": "/app/pay.py", "old_string": old, "new_string": new}, "Updated")


def test_only_the_latest_run_of_a_check_counts_and_an_edit_makes_it_stale(memory):
    session = memory.session("s")
    session.message("user", "Fix the rounding.")
    red = bash(session, "pytest 2>&1 | tail", "E   AssertionError: 3 != 4\n1 failed")
    edit(session, "floor", "round")
    green = bash(session, "pytest", "12 passed in 0.2s")
    summary = memory.summary("s")
    assert [(each.id, each.status) for each in summary.checks] == [(green.id, "passed")]
    assert [(each.id, each.status) for each in summary.failures] == [(red.id, "resolved")]
    assert "AssertionError: 3 != 4" in summary.failures[0].text
    edit(session, "round", "ceil")
    [check] = memory.summary("s").checks
    assert check.status == "stale"
    assert "pay.py" in check.text


def test_a_check_whose_exit_code_is_hidden_passes_only_if_it_says_so(embedded):
    bash(embedded.session("s"), "make lint | head -1", "Running the linter")
    assert [each.status for each in embedded.summary("s").checks] == ["ran"]


def test_a_search_that_finds_nothing_and_a_file_about_errors_are_no_failures(embedded):
    session = embedded.session("s")
    bash(session, "grep -n absent a.py", error=True)
    bash(session, "cat errors.log", "KeyError: 'a'")
    refused = session.tool("get_order", {"id": "A1"}, "Error: no such order")
    assert [each.id for each in embedded.summary("s").failures] == [refused.id]


def test_findings_are_the_agents_words_less_its_narration_and_its_repeats(embedded):
    session = embedded.session("s")
    for _ in range(2):
        said = session.message(
            "assistant", "Great! The cache key lacks the locale. Let me check the callers."
        )
        bash(session, "ls")
    assert [(each.id, each.text) for each in embedded.summary("s").findings] == [
        (said.id, "The cache key lacks the locale.")
    ]


def test_the_ticket_that_a_request_names_is_among_the_findings(embedded):
    session = embedded.session("s")
    session.message("user", "Fix issue #412")
    filler = "It has been seen by many people on all of the usual systems. " * 3
    bash(session, "gh issue view 412", f"Exports lose their last row. {filler}")
    bash(session, "cat NOTES", f"Imports are slow. {filler}")
    [finding] = embedded.summary("s").findings
    assert "Exports lose their last row." in finding.text


def test_a_slash_command_is_one_line_and_the_hosts_notes_are_none(embedded):
    notes = "<system-reminder>Be brief.</system-reminder>\n"
    command = "<command-name>/review</command-name><command-args>12</command-args>\n" + "Review it. " * 200
    messages = [{"role": "user", "content": text} for text in (f"{notes}Use tabs.", command, notes)]
    embedded.session("s").compact(messages)
    assert [each.text for each in embedded.summary("s").requests] == ["Use tabs.", "/review 12"]


def test_a_failed_check_names_a_later_pass_of_the_same_runner(embedded):
    session = embedded.session("s")
    bash(session, "go test ./api/...", "--- FAIL: TestPay", error=True)
    everything = bash(session, "go test ./...", "ok  api")
    assert f"a later `go test` passed, at {everything.id}" in embedded.summary("s").checks[0].text


def test_a_complaint_in_another_language_is_a_failure(embedded):
    bash(embedded.session("s"), "cat alt.csv", "cat: alt.csv: Datei nicht gefunden", error=True)
    assert "Datei nicht gefunden" in embedded.summary("s").failures[0].text


def test_short_items_stay_with_their_lead_in_and_questions_are_no_findings(embedded):
    embedded.session("s").message(
        "assistant", "I can help you. Flight 12 has:\n- Seats: 3\n- Price: $9\nIs that fine?"
    )
    assert [each.text for each in embedded.summary("s").findings] == ["Flight 12 has: - Seats: 3 - Price: $9"]


def test_the_reason_that_a_user_gives_for_refusing_a_call_is_a_request(embedded):
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    )
    bash(embedded.session("s"), "git push", f"{refusal}Open a pull request.", error=True)
    [request] = embedded.summary("s").requests
    assert request.text == "(refusing `git push`) Open a pull request."


def test_building_the_tests_is_no_pass(memory):
    session = memory.session("a")
    bash(session, "go test ./auth", "--- FAIL: TestLogin", error=True)
    bash(session, "go test -c ./auth")
    [check] = memory.summary("a").checks
    assert check.status == "failed"
    assert "passed" not in check.text


def test_the_state_in_an_address_is_no_status(memory):
    session = memory.session("a")
    session.tool(
        "modify_order", {"order": 1}, '{"address": {"city": "Waco", "state": "TX"}, "status": "new"}'
    )
    session.tool("close_issue", {"issue": 2}, '{"state": "closed"}')
    outcomes = [line.text.partition("→ ")[2] for line in memory.summary("a").changes]
    assert outcomes == ["status=new", "state=closed"]


def test_goals_are_open_until_they_are_done(memory):
    session = memory.session("a")
    session.message("user", "Plan the release.")
    session.update(add=[{"id": "ship", "type": "goal", "summary": "Ship version 2"}])
    assert [(line.subject, line.status) for line in memory.summary().open] == [("ship", "goal")]
    memory.session("b").message("user", "Mend the parser.")
    assert "ship (goal, open): Ship version 2" in memory.summary().text
    assert not memory.summary("b").open
    memory.correct("ship", done=True)
    assert not memory.summary().open


def test_a_check_is_stale_once_its_state_is(embedded, tmp_path):
    session, file = embedded.session("a"), tmp_path / "server.conf"
    session.message("user", "Move the server to port 80.")
    file.write_text("listen 80")
    session.tool("Write", {"file_path": file.name, "content": "listen 80"}, "File created")
    bash(session, "pytest", "3 passed in 0.1s")
    embedded.session("b").message("user", "Go on.")
    embedded.reflect()
    assert embedded.summary("a").checks[0].status == "passed"
    file.write_text("listen 8080")
    embedded.refresh(tmp_path)
    for summary in (embedded.summary(), embedded.summary("a")):
        assert [(line.status, line.text[:5]) for line in summary.checks] == [("stale", "STALE")]
