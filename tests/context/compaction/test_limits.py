import pytest

from graphmem import Memory
from graphmem.rendering.estimate import estimate_tokens

BUDGET, OVERHEAD = 3_000, 5_000
HISTORY = [
    message
    for day in range(50)
    for message in (
        {"role": "user", "content": f"What happened on day {day}?"},
        {"role": "assistant", "content": f"Day {day} was calm, and there is nothing to report. " * 20},
    )
]


def counted(messages, slope):
    return int(slope * sum(4 + estimate_tokens(each["content"]) for each in messages))


def converse(session, slope, *, reports=True, hands_back=False, turns=50, **options):
    lists = []
    for end in range(1, 2 * turns, 2):
        given = [*lists[-1], *HISTORY[end - 2 : end]] if hands_back and lists else HISTORY[:end]
        lists.append(session.compact(given, BUDGET, **options))
        session.report_usage(OVERHEAD + counted(lists[-1], slope) if reports else None)
    return lists


@pytest.mark.parametrize("hands_back", [False, True])
@pytest.mark.parametrize("slope", [0.65, 1.5])
def test_lists_come_to_fill_the_budget_as_the_provider_counts(embedded, slope, hands_back):
    def largest(name, reports):
        lists = converse(embedded.namespace(name).session("s"), slope, reports=reports, hands_back=hands_back)
        return max(counted(each, slope) for each in lists) / BUDGET

    assert 0.8 < largest("told", True) <= 1
    assert not 0.8 < largest("untold", False) <= 1


def test_a_callers_own_counter_is_not_corrected_and_nothing_is_logged(embedded):
    told, untold = embedded.namespace("told"), embedded.namespace("untold")
    options = {"count_tokens": lambda text: len(text) // 4, "turns": 20}
    assert converse(told.session("s"), 2, **options) == converse(
        untold.session("s"), 2, reports=False, **options
    )
    assert told.seq == untold.seq


def test_past_folds_stay_when_the_factor_moves_and_after_a_restart(tmp_path):
    with Memory.open(tmp_path) as memory:
        session = memory.session("s")
        folded = converse(session, 1, reports=False, turns=13)[-1]
        assert len(folded) < 25
        for end in (25, 27, 29):
            sent = session.compact(HISTORY[:end], BUDGET)
            session.report_usage(counted(sent, 0.5))
        assert sent == [*folded, *HISTORY[25:29]]
        for end in range(31, 70, 2):
            sent = session.compact(HISTORY[:end], BUDGET)
            session.report_usage(counted(sent, 0.5))
    with Memory.open(tmp_path) as memory:
        session = memory.session("s")
        assert session.compact(HISTORY[:69], BUDGET) == sent


def test_a_list_that_overran_is_folded_when_it_is_tried_again(embedded):
    session = embedded.session("s")
    for end in (1, 17):
        sent = session.compact(HISTORY[:end], BUDGET)
        session.report_usage(OVERHEAD + counted(sent, 2))
    assert counted(sent, 2) > BUDGET >= counted(session.compact(HISTORY[:17], BUDGET), 2)
