"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

# Python orders a run of combining marks in quadratic time, so a long run is cut.
LONG_RUN = re.compile(r"([^\0-\x7f]{200})")


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    return "".join(unicodedata.normalize(form, piece) for piece in LONG_RUN.split(text))
