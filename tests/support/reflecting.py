from graphmem.log.admission import Proposal
from graphmem.model.events import Draft


def reflect(memory, session, *, add=(), update=(), origin="rule"):
    """Log these states as reflection does, and give the result, whose id is the receipt's."""
    draft = Draft(session=session, kind="state_delta", payload="", fields={"reflected": {"to": memory.seq}})
    done = memory._log.reflect(draft, lambda _: Proposal(add, update, origin=origin))
    assert not done.refused
    return done
