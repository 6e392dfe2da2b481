import pytest

from graphmem import InputError
from graphmem.rendering.budget import TokenBudget
from graphmem.rendering.packing import Line, Packer, pack

LINES = [Line("a", "a", ["a" * 9, "aaa"]), Line("wide", "w" * 30), Line("b", "b", ["bbb"])]


@pytest.mark.parametrize(
    ("tokens", "shown"),
    [(1, []), (4, ["a", "b"]), (6, ["aaa", "b"]), (8, ["aaa", "bbb"]), (12, ["a" * 9, "b"])],
)
def test_every_line_that_fits_is_shown_before_the_best_grows(tokens, shown):
    assert [*pack(LINES, TokenBudget(tokens, len)).values()] == shown


def test_a_round_stops_at_its_share():
    packer = Packer(TokenBudget(8, len))
    packer.add([Line(id, id) for id in "abcd"], 0.5)
    packer.add([Line(id, id) for id in "wxyz"])
    assert [*packer.chosen] == [*"abwx"]


def test_the_last_choices_are_undone_until_the_whole_text_fits():
    packer = Packer(TokenBudget(8, len))
    packer.add([Line(id, id) for id in "abcd"])
    assert packer.finish(lambda chosen: "Title:" + "".join(chosen)).text == "Title:ab"
    with pytest.raises(InputError, match="at least 12"):
        packer.finish(lambda chosen: "A long title" + "".join(chosen))
