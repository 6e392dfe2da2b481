import pytest

from graphmem import MemoryTools, NotFoundError, Threaded
from tests.support.frameworks import run_unblocked


def test_calls_properties_and_iterators_stay_off_the_event_loop(memory):
    async def use():
        threaded = Threaded(memory)
        trip = await threaded.session("trip")
        price = await trip.tool("get_price", {"hotel": "B"}, "B costs $220")
        assert (trip.id, await threaded.seq) == ("trip", price.seq)
        assert [event.id for event in await threaded.events(kind="tool_result")] == [price.id]
        assert await (await threaded.as_of(1)).seq == 1
        assert (
            "$220" in (await Threaded(MemoryTools(trip.sync)).call("memory_grep", {"pattern": "costs"})).text
        )
        with pytest.raises(NotFoundError):
            await threaded.get("nothing")

    run_unblocked(use())
