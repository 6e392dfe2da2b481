from graphmem import MemoryTools, Quote, State
from tests.support.reflecting import reflect
from tests.support.traces import traces

SECRET = "zq7secret9x"


def fact(id, summary, *events, **fields):
    return State(
        id=id, type="attribute", summary=summary, cites=[Quote(event=e.id) for e in events], **fields
    )


def test_forget_takes_what_reflection_made_from_the_text_and_nothing_else(store, memory):
    chat = memory.session("chat")
    tea = chat.message("user", "I drink tea.")
    said = chat.message("user", f"I take {SECRET}.")
    made = [
        fact("drug", f"Takes {SECRET}", said),
        fact("tea", "Drinks tea", tea),
        fact("moved", f"Once cited {SECRET}", said),
        fact("avoid", f"Must avoid wine with {SECRET}", derived_from=["drug"]),
    ]
    reflect(memory, "chat", add=made, origin="model")
    later = memory.session("later").message("user", "I stopped my pills.")
    changes = {
        "add": [fact("stopped", "Takes no pills", later, supersedes=["drug"])],
        "update": [{"id": "moved", "summary": "Reworded", "cites": [later.id]}],
    }
    reflect(memory, "later", **changes)
    memory.correct("avoid", valid_until="2999-01-01")
    chat.update(add=[fact("own", "Needs care", said)])
    assert traces(store, memory, SECRET)

    report = memory.forget(said.id)

    assert report.removed_states == ("avoid", "avoid@2", "drug", "moved")
    assert report.stale_states == ("own",)
    assert [state.id for state in memory.states(status="current")] == ["tea", "stopped"]
    assert not traces(store, memory, SECRET)
    assert not memory.verify().problems


def test_a_retired_state_goes_when_its_session_is_forgotten(memory):
    said = memory.session("chat").message("user", f"I take {SECRET}.")
    reflect(memory, "chat", add=[fact("drug", f"Takes {SECRET}", said)])
    memory.retire("drug")
    memory.forget(session="chat")

    assert not list(memory.states(status=None))
    assert not memory.verify().problems


def test_a_forgotten_state_takes_the_evidence_that_reflection_added_later(store, memory):
    chat = memory.session("chat")
    MemoryTools(chat).call("memory_update", {"id": "drug", "summary": f"Takes {SECRET}"})
    again = memory.session("later").message("user", "Still on my pills.")
    reflect(memory, "later", update=[{"id": "drug", "cites": [again.id]}])
    assert memory.get("drug").origin == "agent"

    assert memory.forget("drug").removed_states == ("drug",)
    assert not traces(store, memory, SECRET)
    assert not memory.verify().problems
