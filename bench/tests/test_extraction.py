"""The quick reader on the benchmark's sets."""

import pytest

from bench.capture import extract as scoring
from training.extraction import examples


@pytest.mark.slow
def test_quality_on_the_development_set_does_not_slip():
    items = scoring.read_items(scoring.OWN_SETS / "extract.development.jsonl")
    yielded = scoring.in_process(items)
    pairs = zip(yielded, items, strict=True)
    hits = sum(len(scoring.hits_among(made, item["expect"])) for made, item in pairs)
    assert hits / sum(map(len, yielded)) >= 0.8
    # The set also expects accepted proposals and chosen options, which are the careful reader's.
    assert hits / sum(len(item["expect"]) for item in items) >= 0.5


def test_the_benchmarks_messages_are_not_in_the_training_data():
    lines = examples.read_examples() + examples.read_examples(examples.MESSY_DATA)
    trained = {" ".join(point.text for point in each.points) for each in lines}
    for file in scoring.OWN_SETS.glob(scoring.PATTERN):
        said = [each["content"] for item in scoring.read_items(file) for each in item["messages"]]
        assert not trained & {text for text in said if len(text.split()) > 4}
