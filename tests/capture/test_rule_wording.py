"""During work, the quick reader files a statement as a rule only if it is worded as one."""

import pytest

from memory.capture.quick.reader import is_worded_as_rule


@pytest.mark.parametrize("verb", ["don't", "don’t", "dont", "can't", "cant", "shouldnt", "mustn't"])
def test_a_negative_contraction_is_a_rules_wording(verb):
    assert is_worded_as_rule(f"We {verb} retry uploads.")


@pytest.mark.parametrize("word", ["client", "want", "component", "print", "deployment"])
def test_a_word_that_only_ends_like_one_is_not(word):
    assert not is_worded_as_rule(f"The {word} button is blue.")
