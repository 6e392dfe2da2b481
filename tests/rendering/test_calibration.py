from itertools import accumulate, pairwise

import pytest

from graphmem.rendering.calibration import Calibration, Report


def factors(counts, size=500, allowance=0):
    """The factor after each count, for a list that grows by one message each time."""
    calibration, found = Calibration(), []
    for length, counted in enumerate(counts, 1):
        calibration.learn(Report([size] * length, allowance * length, counted), 4_000)
        found.append(calibration.factor)
    return found


@pytest.mark.parametrize("overhead", [0, 50_000])
def test_an_overrun_is_corrected_at_once_whatever_the_overhead(overhead):
    assert factors([overhead + 750, overhead + 1_500]) == [1, pytest.approx(1.5 * 1.08)]


def test_the_factor_relaxes_slowly():
    found = factors(range(3_000, 17_000, 350))
    assert all(0 < before - after < 0.05 for before, after in pairwise(found))
    assert found[-1] == pytest.approx(0.7 * 1.08, abs=0.01)


def test_a_turn_to_denser_text_is_followed_within_a_few_calls():
    assert factors(accumulate([350] * 30 + [700] * 4))[-1] >= 1.4


@pytest.mark.parametrize("wrong", [{9: -7_000}, {9: 900_000}, dict.fromkeys(range(9, 20), 6_000)])
def test_an_outlier_or_a_new_overhead_teaches_nothing(wrong):
    counts = [3_000 + 600 * at + wrong.get(at, 0) for at in range(20)]
    assert factors(counts)[1:] == pytest.approx([1.2 * 1.08] * 19)


def test_a_constant_count_and_cheap_images_teach_nothing():
    assert set(factors([4_096] * 10)) == {1}
    assert set(factors(range(500, 5_000, 500), size=1_650, allowance=1_600)) == {1}
