from graphmem.log.admission import Proposal


def reflect(memory, session, *, add=(), update=(), origin="rule"):
    """Log these states as reflection does, each in a delta of its own."""
    proposals = [Proposal(add=[each], origin=origin) for each in add]
    proposals += (Proposal(update=[each], origin=origin) for each in update)
    results = memory._log.update_each(lambda _: ((session, each) for each in proposals))
    assert not any(each.refused for each in results)
