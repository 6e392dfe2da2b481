"""What a model reads in the reply of `memory_search`."""

from graphmem.tools.toolset import MemoryTools


def reply(memory, query, **more):
    return MemoryTools(memory.session("reader")).call("memory_search", {"query": query, **more}).text


def test_a_long_message_shows_the_whole_sentences_that_answer(embedded):
    filler = " ".join(f"Part {n} of the report is as it was before." for n in range(60))
    answer = "The cache went stale. That is because a worker kept its old handle."
    embedded.session("s").message("assistant", f"{filler} {answer} {filler}")
    text = reply(embedded, "why is the cache stale")
    assert answer in text
    assert len(text) < 1_200


def test_a_failure_shows_its_cause_what_was_concluded_and_its_fix(memory):
    session = memory.session("s")
    noise = "".join(f"collecting billing case {n}\n" for n in range(80))
    failed = session.tool("Bash", {"command": "pytest"}, f"{noise}KeyError: 'vat'\n", error=True)
    said = session.message("assistant", "The rate is missing from `rates.py`.")
    edit = session.tool("Edit", {"file_path": "rates.py", "old_string": "a", "new_string": "b"}, "Done")
    passed = session.tool("Bash", {"command": "pytest"}, "80 passed")
    text = reply(memory, "billing")
    assert "KeyError: 'vat'" in text
    assert f"→ then {said.id} assistant message: The rate is missing from `rates.py`." in text
    assert f"→ worked at {passed.id}, after {edit.call} rates.py" in text
    assert failed.id in text
    assert "→ then" not in reply(memory, "billing", role="tool")


def test_near_duplicates_are_counted_and_a_sentence_is_quoted_once(embedded):
    session = embedded.session("s")
    for n in range(6):
        session.tool("poll", {"n": n}, f"{n} queue is draining as it should\n" * 9)
    for tail in ("Good.", "Fine."):
        session.message("user", f"The queue must be empty before the release. {tail}")
    text = reply(embedded, "queue")
    assert "(+5 similar: " in text
    assert text.count("The queue must be empty") == 1
