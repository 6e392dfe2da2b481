from datetime import date

import pytest

from graphmem.search.dates import Period, periods

TODAY = date(2024, 3, 13)  # a Wednesday


def days(text):
    return [(str(each.first), str(each.end)) for each in periods(text, TODAY)]


@pytest.mark.parametrize(
    "text", ["2023-05-08", "2023/5/8", "8 May, 2023", "the 8th of may 2023", "May 8, 2023", "MAY 8th 2023"]
)
def test_spellings_of_a_day_are_one_period(text):
    assert days(f"what failed on {text}?") == [("2023-05-08", "2023-05-09")]


@pytest.mark.parametrize(
    ("text", "first", "end"),
    [
        ("December 2023", "2023-12-01", "2024-01-01"),
        ("Sept. 2023", "2023-09-01", "2023-10-01"),
        ("2023-02", "2023-02-01", "2023-03-01"),
        ("in 2022", "2022-01-01", "2023-01-01"),
        ("today", "2024-03-13", "2024-03-14"),
        ("Yesterday", "2024-03-12", "2024-03-13"),
        ("3 days ago", "2024-03-10", "2024-03-11"),
        ("this week", "2024-03-11", "2024-03-18"),
        ("two weeks ago", "2024-02-26", "2024-03-04"),
        ("last month", "2024-02-01", "2024-03-01"),
        ("a year ago", "2023-01-01", "2024-01-01"),
    ],
)
def test_a_period_is_as_long_as_its_unit(text, first, end):
    assert days(text) == [(first, end)]


@pytest.mark.parametrize(
    "text", ["may I march on", "port 2024", "2023-13-01", "31 February 2023", "it took two weeks", ""]
)
def test_other_words_and_impossible_dates_name_no_period(text):
    assert days(text) == []


def test_each_date_of_a_query_counts():
    assert [first for first, _ in days("2023-05-08 or June 2023")] == ["2023-05-08", "2023-06-01"]


def test_a_date_with_no_year_comes_round_every_year():
    [march], [leap_day] = periods("in March", TODAY), periods("Feb 29", TODAY)
    assert march.nearness(date(2019, 3, 31)) == march.nearness(date(2024, 3, 1)) == 1
    assert march.nearness(date(2024, 8, 1)) < 0.001
    assert leap_day.nearness(date(2024, 2, 29)) == 1


def test_nearness_falls_more_slowly_after_a_period_than_before():
    may = Period(date(2023, 5, 1), date(2023, 6, 1))
    assert may.nearness(date(2023, 5, 1)) == may.nearness(date(2023, 5, 31)) == 1
    assert 1 > may.nearness(date(2023, 6, 3)) > may.nearness(date(2023, 4, 28)) > 0
    assert may.nearness(date(2024, 5, 15)) < 0.001
