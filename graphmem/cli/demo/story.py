"""What the demo's agent saw and concluded. Every write has a key, so a second telling adds nothing."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from graphmem.memory import Memory
from graphmem.model.events import Event
from graphmem.model.states import Quote, State

REQUEST = "Book hotel A, but switch if B gets cheaper."
FEE = "Cancelling costs $80"
PRICE_BEFORE = "B costs $220"
PRICE_AFTER = "B costs $160"

TERMS = f"""\
HOTEL A: TERMS OF STAY (Harbour wing, rate SAVER-2N)

1. Rate
   A costs $200 for two nights, taxes included.
   Breakfast is served from 07:00 to 10:30 and is charged separately.
2. Arrival and departure
   Rooms are ready from 15:00. Please leave yours by 11:00.
   Reception is staffed all night and will hold luggage on either day.
3. Payment
   The card given at booking is charged on arrival.
   A hold for incidentals is released within five working days.
4. The room
   All rooms are non-smoking. Cots are free on request.
   Assistance animals are welcome throughout the building.
5. Changes
   The name on a booking can be changed once, free of charge.
   {FEE}, whenever notice is given.
   Dates can be moved only to nights sold at the same rate.
6. Facilities
   The roof terrace closes at 22:00, and in high wind.
   Parking is limited and cannot be reserved.
7. Liability
   Valuables are covered only while in the room's safe.
   Lost property is kept for ninety days.
"""


@dataclass(frozen=True, slots=True)
class Story:
    """The steps at which the narration stops to look."""

    booked: int
    price_moved: int
    decided: int


class _Agent:
    def __init__(self, memory: Memory, session: str) -> None:
        self._session = memory.session(session)
        self._keys = (f"demo-{number}" for number in count())

    def hears(self, words: str) -> Event:
        return self._session.message("user", words, key=next(self._keys))

    def says(self, words: str) -> Event:
        return self._session.message("assistant", words, key=next(self._keys))

    def calls(self, tool: str, output: Any, *, error: bool = False, **arguments: Any) -> Event:
        return self._session.tool(tool, arguments, output, error=error, key=next(self._keys))

    def concludes(self, *states: State) -> None:
        self._session.update(add=states, key=next(self._keys))


def write(memory: Memory) -> Story:
    planning, later = _Agent(memory, "demo-planning"), _Agent(memory, "demo-week-later")
    _book_train(planning)
    _book_hotel(planning)
    booked = _plan_saturday(planning)
    price = _check_again(later)
    return Story(booked.seq, price.seq, _decide_again(later, price).seq)


def _fact(id: str, summary: str, event: Event, quoted: str, **more: Any) -> State:
    return State(id=id, type="attribute", summary=summary, cites=[Quote(event=event.id, text=quoted)], **more)


def _book_train(agent: _Agent) -> None:
    asked = agent.hears("Plan two nights in Porto from 12 June. I go by train, and never before 9.")
    trains = [
        {"train": "TR-0702", "leaves": "07:02", "arrives": "09:51", "fare": 24},
        {"train": "TR-0939", "leaves": "09:39", "arrives": "12:31", "fare": 31},
        {"train": "TR-1409", "leaves": "14:09", "arrives": "16:58", "fare": 36},
    ]
    found = agent.calls("find_trains", trains, to="Porto", day="12 June")
    agent.calls("book_train", "The seat map timed out. Try again.", error=True, train="TR-0939")
    agent.calls("book_train", {"ticket": "TK-58213", "coach": 4, "seat": 61}, train="TR-0939")
    late = Quote(event=asked.id, text="never before 9")
    agent.concludes(
        State(id="late-start", type="preference", summary="No trains before 09:00", cites=[late]),
        _fact("fare-0939", "The 09:39 costs $31", found, '"fare": 31'),
        State(
            id="take-0939",
            type="judgement",
            summary="Take the 09:39: the cheapest after 09:00",
            derived_from=["late-start", "fare-0939"],
        ),
    )
    agent.says("You are on the 09:39, coach 4, seat 61.")


def _book_hotel(agent: _Agent) -> None:
    agent.hears(REQUEST)
    hotels = [
        {"hotel": "A", "area": "riverside", "rating": 8.7, "minutes_to_station": 12},
        {"hotel": "B", "area": "old town", "rating": 8.8, "minutes_to_station": 9},
    ]
    agent.calls("find_hotels", hotels, city="Porto", nights=2)
    terms = agent.calls("get_terms", TERMS, hotel="A")
    price = agent.calls("get_price", PRICE_BEFORE, hotel="B")
    agent.concludes(
        _fact("price-a", "A costs $200", terms, "A costs $200"),
        _fact("fee-a", "Cancelling A costs $80", terms, FEE),
        _fact("price-b", PRICE_BEFORE, price, "$220"),
        State(
            id="book-a",
            type="judgement",
            summary="Book A: it is cheaper",
            derived_from=["price-a", "fee-a", "price-b"],
        ),
    )
    agent.calls("book_hotel", {"booking": "BK-20417", "status": "confirmed"}, hotel="A", rate="SAVER-2N")
    agent.says("A is booked for $200, as BK-20417. I will keep an eye on B.")


def _plan_saturday(agent: _Agent) -> Event:
    agent.hears("What should I do on the Saturday?")
    weather = agent.calls("get_weather", "Saturday: dry, 24 °C, light wind", city="Porto")
    tours = "WALK-11  Tiles and towers  10:00  $15\nBOAT-06  Six bridges       16:30  $18\n"
    agent.calls("find_tours", tours, city="Porto")
    agent.calls("book_tour", {"voucher": "VC-77120", "meet": "the lower quay"}, tour="BOAT-06")
    agent.concludes(
        _fact("dry-saturday", "Saturday will be dry", weather, "Saturday: dry"),
        State(id="boat-trip", type="judgement", summary="Take the 16:30 boat", derived_from=["dry-saturday"]),
    )
    return agent.says("It will be dry, so I booked the 16:30 boat.")


def _check_again(agent: _Agent) -> Event:
    agent.hears("Has anything changed?")
    agent.calls("get_ticket", {"ticket": "TK-58213", "status": "on time"}, ticket="TK-58213")
    agent.calls("get_weather", "Saturday: dry, 26 °C, no wind", city="Porto")
    return agent.calls("get_price", PRICE_AFTER, hotel="B")


def _decide_again(agent: _Agent, price: Event) -> Event:
    agent.concludes(
        _fact("price-b-2", PRICE_AFTER, price, "$160", supersedes=["price-b"]),
        State(
            id="keep-a",
            type="judgement",
            summary="Keep A: switching would cost $240",
            content="B at $160 and the $80 fee come to $240, against $200 for staying.",
            derived_from=["price-a", "fee-a", "price-b-2"],
            supersedes=["book-a"],
        ),
    )
    return agent.says("B fell to $160, but with A's $80 fee a switch would cost $240. I kept A.")
