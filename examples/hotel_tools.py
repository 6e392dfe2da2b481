"""Tools to try the loop with: graphmem chat --model provider:name --tools examples/hotel_tools.py"""

from typing import Literal

_PRICES = {"Aurora": 200, "Borealis": 220}


def get_price(hotel: Literal["Aurora", "Borealis"]) -> str:
    """The price of one night at a hotel."""
    return f"{hotel} costs ${_PRICES[hotel]} a night. Cancelling costs $80."


def book(hotel: Literal["Aurora", "Borealis"], nights: int) -> dict[str, object]:
    """Book a hotel."""
    return {"booking": f"BK-{hotel[0]}4471{nights}", "total": _PRICES[hotel] * nights}
