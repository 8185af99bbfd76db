"""The plain tests that hold the judge back."""

import pytest

from memory.inference import judge
from memory.write.reconcile import cues


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("Prod has 4 nodes", "Staging has 2 nodes", True),
        ("Prod has 4 nodes", "Production has 2 nodes", False),
        ("The product is in staging", "The product left staging", False),
        ("PAY-12 is open", "PAY-21 is closed", True),
        ("Invoice 12 is unpaid", "Invoice 13 is paid", True),
        ("Invoice 12 is unpaid", "Invoice 12 is paid", False),
        ("We order 12 boxes.", "We order 20 boxes.", False),
        ("Probe a81f3c2e is up", "Probe 77b0d1aa is down", True),
    ],
)
def test_different_things(older, newer, expected):
    assert cues.are_about_different_things(older, newer) is expected


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("The limit is 100", "The limit is 250", True),
        ("We use Postgres 14", "We use Postgres 16", True),
        ("We run 8 workers", "We run 16 workers", True),
        ("Lunch costs $9", "Lunch costs $11", True),
        ("Shelf 3 holds nails", "Shelf 4 holds nails", False),
        ("paging probe 3", "paging probe 4", False),
        ("Ann lives in Oslo", "Ann might move to Rome", False),
        ("Ann lives in Oslo", "Ann also lives in Rome", False),
        ("Ann flew to Oslo", "Ann flew to Rome", False),
        ("We decided on Oslo", "We decided on Rome", True),
    ],
)
def test_room_to_be_sure(older, newer, expected):
    assert cues.could_replace(older, newer) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Edit a.py: add import os", True),
        ("Fly José to Los Angeles for the launch", True),
        ("Nous ne déployons jamais le vendredi", False),
        ("La reunión es el lunes", False),
        ("Не удаляйте базу", False),
    ],
)
def test_the_judge_reads_only_english(text, expected):
    assert judge.can_read(text) is expected
