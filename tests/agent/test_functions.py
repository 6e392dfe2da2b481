from datetime import date
from functools import partial
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from graphmem import InputError
from graphmem.agent import Tool
from graphmem.agent.functions import invoke


class Guest(BaseModel):
    name: str


def book(day: date, guests: list[Guest], *, schema: Annotated[int, Field(description="Nights.")] = 1):
    """Book a room."""
    return day, guests, schema


def test_the_signature_is_the_schema():
    tool = Tool.of(book)
    assert (tool.name, tool.description) == ("book", "Book a room.")
    assert tool.parameters["required"] == ["day", "guests"]
    assert tool.parameters["properties"]["schema"] == {
        "type": "integer",
        "default": 1,
        "description": "Nights.",
    }


def test_arguments_arrive_as_their_types():
    given = {"day": "2025-03-01", "guests": [{"name": "A"}], "schema": "2"}
    assert invoke(Tool.of(book).function, given) == ((date(2025, 3, 1), [Guest(name="A")], 2), False)


def test_every_wrong_argument_is_named():
    told, error = invoke(Tool.of(book).function, {"day": "soon", "guests": [{}], "late": True})
    assert error
    assert all(name in told for name in ("day:", "guests.0.name:", "late:"))


def spread(*hotels: str): ...


def opaque(lock: partial): ...


@pytest.mark.parametrize("function", [lambda: 1, partial(book), "book", spread, opaque])
def test_what_a_model_could_not_call_is_refused(function):
    with pytest.raises(InputError, match=r"no name|cannot be given as JSON"):
        Tool.of(function)
