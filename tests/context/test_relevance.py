from graphmem import Memory, State


def bury(session):
    """Enough to fill a small context, and to push the rest out of its reads."""
    session.message("user", "Take some notes")
    session.update(add=[State(id=f"n{n}", type="knowledge", summary=f"Remark {n}") for n in range(120)])
    session.message("user", "Go on")


def test_a_query_brings_old_states_events_and_their_requests_into_the_index(memory):
    old = memory.session("old")
    asked = old.message("user", "Check the machine")
    log = old.tool("logs", {}, "all is well\n" * 500 + "the gasket leaked at noon\n" + "all is well\n" * 50)
    old.update(add=[State(id="leak", type="knowledge", summary="A gasket leaked")])
    bury(session := memory.session("s"))
    assert not {"leak", log.id} & set(session.context(400).ids)
    shown = session.context(400, query="which gasket leaked?")
    assert {"leak", log.id, asked.request} <= set(shown.ids)
    assert "the gasket leaked at noon" in shown.text
    assert shown.tokens <= 400


def test_a_query_in_old_words_shows_the_present_version(memory):
    session = memory.session("s")
    results = []
    for number, town in enumerate(["Aarhus", "Bergen", "Cork"]):
        session.message("user", "Look again")
        results.append(session.tool("address", {}, f"Lives in {town}").id)
        earlier = [f"home{number - 1}"] if number else []
        session.update(add=[State(id=f"home{number}", type="attribute", summary=town, supersedes=earlier)])
    bury(session)
    shown = set(session.context(400, query="Aarhus").ids)
    assert shown & {"home0", "home1", "home2", *results} == {"home2", results[-1]}


def test_a_query_keeps_to_the_sessions_world(memory):
    shared, alone = memory.session("shared"), memory.session("alone", isolated=True)
    said = [session.message("assistant", f"The password hint is {session.id}") for session in (shared, alone)]
    for session, own in zip((shared, alone), said, strict=True):
        session.message("user", "Go on")
        assert set(session.context(query="password hint").ids) & {each.id for each in said} == {own.id}


def test_the_message_that_is_the_query_and_a_query_with_no_hits_change_nothing(embedded):
    session = embedded.session("s")
    session.message("user", "Where is the kettle?")
    for query in ("Where is the kettle?", "zebra", ""):
        assert session.context(query=query) == session.context()


def test_a_query_goes_to_the_memorys_embedder(tmp_path):
    class Pets:
        def embed(self, texts):
            return [[1, 0] if "dog" in text or "puppy" in text else [0, 1] for text in texts]

    with Memory.open(tmp_path, embedder=Pets()) as memory, Memory.open(tmp_path) as plain:
        memory.session("old").update(add=[State(id="pet", type="knowledge", summary="Has a puppy")])
        bury(memory.session("s"))
        assert "pet" in memory.session("s").context(300, query="dog").ids
        assert "pet" not in plain.session("s").context(300, query="dog").ids
