"""A model is not tested on a sentence that it was trained on, which it may simply remember."""

import ast
import re

from tests.server import CHECKOUT

# Where what is asserted depends on how a model reads a sentence.
MODEL_TESTS = [
    *(f"{folder}/*.py" for folder in ("capture", "federation", "rules", "search", "subjects")),
    *(f"client/test_{name}.py" for name in ("guard", "prompt_hook", "whole_story")),
    "inference/*.py",
    "live/test_mcp.py",
    "write/test_reconcile.py",
]
HELD_OUT = re.compile(r"(?:\b(?:development|test)|/teams/\w+)\.txt$")
# Shorter ones, such as "Yes, do it", are everybody's words.
FEWEST_WORDS = 3
# The label that opens a line of training data, and those that divide it.
LABELS = re.compile(r"^(?:\d+ \w+:|[-+=>?$#RC]) |(?:^| \|| >> )[a-z][\^~!@+.]* | ~ | >> |\\n")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def sentences(text):
    """Without case or punctuation, and with "don't" as "do not"."""
    for sentence in SENTENCE_END.split(text):
        words = re.findall(r"\w+", re.sub(r"\bdon['’]?t\b", "do not", sentence.casefold()))
        if len(words) >= FEWEST_WORDS:
            yield " ".join(words)


def training_sentences():
    return {
        sentence
        for file in (CHECKOUT / "training").rglob("*.txt")
        if not HELD_OUT.search(file.as_posix())
        for line in file.read_text("utf-8").splitlines()
        for part in LABELS.split(line)
        for sentence in sentences(part)
    }


def test_no_test_of_a_model_uses_a_training_sentence():
    trained = training_sentences()
    assert "do not use cassandra" in trained
    matches = [sorted((CHECKOUT / "tests").glob(pattern)) for pattern in MODEL_TESTS]
    assert all(matches)
    found = [
        f"{file.relative_to(CHECKOUT)}:{node.lineno}: {sentence}"
        for files in matches
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for sentence in sentences(node.value)
        if sentence in trained
    ]
    assert not found, "\n".join(found)
