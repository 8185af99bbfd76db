from datetime import date

import pytest

from memory.capture import details
from memory.capture.quick.proposals import prior_turn_of
from memory.capture.types import Turn
from memory.text import dates

WEDNESDAY = date(2024, 1, 31)


@pytest.mark.parametrize(
    ("words", "ahead", "label"),
    [
        ("yesterday", False, "2024-01-30"),
        ("the day before yesterday", False, "2024-01-29"),
        ("tomorrow", True, "2024-02-01"),
        ("three days ago", False, "2024-01-28"),
        ("2 months ago", False, "2023-11"),
        ("in two weeks", True, "2024-02-14"),
        ("last Wednesday", False, "2024-01-24"),
        ("on Monday", False, "2024-01-29"),
        ("on Monday", True, "2024-02-05"),
        ("by Wednesday", True, "2024-01-31"),
        ("next week", True, "week of 2024-02-05"),
        ("next month", True, "2024-02"),
        ("last quarter", False, "2023 Q4"),
        ("last year", False, "2023"),
        ("by the end of the quarter", True, "2024-03-31"),
        ("by the 5th", True, "2024-02-05"),
    ],
)
def test_a_relative_date_is_pinned(words, ahead, label):
    assert dates.annotate_dates(words, WEDNESDAY, ahead=ahead)[0] == f"{words} ({label})"


@pytest.mark.parametrize(
    "words", ["We never deploy on Friday", "by the 30th", "on the 3rd floor", "today's build"]
)
def test_what_names_no_one_day_is_left_alone(words):
    assert dates.annotate_dates(words, WEDNESDAY, ahead=True) == (words, [])


def test_a_day_without_a_year_is_the_next_one():
    (days,) = dates.annotate_dates("due 3 January", WEDNESDAY, ahead=True)[1]
    assert days.last == date(2025, 1, 3)


@pytest.mark.parametrize("text", ["Search never depends on billing.", "It depends on the weather."])
def test_no_relation_is_made_of_a_denial_or_a_pronoun(text):
    assert details.relation_in(text) is None


@pytest.mark.parametrize(
    ("proposal", "rule"),
    [
        ("Shall I add a cache?", "Do not add a cache."),
        ("It is slow, so I suggest we drop the join.", "Do not drop the join."),
        ("One option is to lease the vans. Sound good?", "Do not lease the vans."),
        ("We should not add a cache.", ""),
        ("I could use Redis or Valkey.", ""),
        ("I could do that.", ""),
        ("How about a queue in Redis?", "Rejected: a queue in Redis."),
        ("I could add a cache. I could also drop the join.", ""),
        ("I'll add a cache. The tests pass. The linter is quiet.", ""),
        ("I could drop the table. Any objections?", ""),
        ("Is there any reason why we could not drop the table?", ""),
    ],
)
def test_a_proposal_can_be_refused_only_if_it_is_explicit_and_the_only_one(proposal, rule):
    assert prior_turn_of([Turn(id="1", role="assistant", text=proposal)]).refused() == rule


@pytest.mark.parametrize(
    "text", ["The USA Today piece ran.", "We read Science This Week.", "Play “Yesterday” again."]
)
def test_no_date_is_put_inside_a_name(text):
    assert dates.annotate_dates(text, WEDNESDAY, ahead=False) == (text, [])
