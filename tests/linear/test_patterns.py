"""No regular expression takes more than linear time. A new one is found and tried by itself."""

import re

import pytest

from tests.linear.attacks import attacks_on
from tests.linear.growth import is_linear
from tests.linear.patterns import Use, uses

SIZE = 300


def first_slow_text(use):
    return next((each for each in attacks_on(use.pattern) if not is_linear(use, each, SIZE)), None)


@pytest.fixture(scope="module")
def found():
    return uses()


@pytest.mark.slow
def test_every_pattern_is_linear(found):
    slow = [f"{use.place} on {text}" for use in found if (text := first_slow_text(use))]
    assert not slow, "\n".join(slow)


def test_patterns_are_found_in_lists_in_calls_and_in_the_client(found):
    places = [use.place for use in found]
    assert places.count("memory.rules.commands.MEANINGS") > 20
    assert any(":" in place for place in places)
    assert any(place.startswith("teamlore_client.") for place in places)


@pytest.mark.parametrize(
    "pattern", [r"\bgit\b.* --force", r"\s+$", r"<(\w+)>.*?</\1>", r"=\d*\d*;"]
)
def test_a_slow_pattern_is_caught(pattern):
    assert first_slow_text(Use("", re.compile(pattern), "finditer"))
