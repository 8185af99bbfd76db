"""The weights of Ask's three sums. `python -m bench.ask --tune` fits them and writes the file.

`prior` orders the candidates, `quick` adds the cross-encoder's score, and `careful` the judge's.
"""

import json
from collections.abc import Mapping
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(FILE.read_text(encoding="utf-8"))


def weighed(stage: str, signals: Mapping[str, float]) -> float:
    return sum(weight * signals[name] for name, weight in WEIGHTS[stage].items())
