"""A telephone, card or account number is the same however its digits are grouped."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FEWEST_DIGITS = 7
MOST_DIGITS = 34
WRITTEN = re.compile(r"\(?\+?[0-9 ()./-]+")
# IP addresses, decimals and dates, whose meaning depends on how the digits are grouped.
NOT_A_NUMBER = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){3}|\d+\.\d+|(?:19|20)\d\d-\d\d?-\d\d?|\d\d?([./-])\d\d?\1(?:19|20)\d\d"
)
# No country's code begins another's, so the first two digits tell its length.
COUNTRY = re.compile(
    r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[2-689][0-9]{2}",
)
BETWEEN = r"(?:[ ()./_-]|\s{1,8}+>?){0,4}+"


class Number(NamedTuple):
    # Without its country's code, or the 0 that is dialled in that code's place.
    national: str
    pattern: re.Pattern[str]

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for found in self.pattern.finditer(text):
            if not NOT_A_NUMBER.fullmatch(found[0]):
                yield found.span()


def parse(value: str) -> Number | None:
    if not WRITTEN.fullmatch(value) or NOT_A_NUMBER.fullmatch(value):
        return None
    digits = re.sub("[^0-9]", "", value)
    if not FEWEST_DIGITS <= len(digits) <= MOST_DIGITS:
        return None
    abroad = rf"(?:\+|00){BETWEEN}"
    prefix, national = f"{abroad}(?:{COUNTRY.pattern})", digits
    if value.lstrip("(").startswith(("+", "00")) and (code := COUNTRY.match(digits.lstrip("0"))):
        prefix, national = f"(?:{abroad})?{code[0]}", digits.lstrip("0")[code.end() :]
    has_trunk = national != digits or digits.startswith("0")
    national = national.removeprefix("0")
    if len(national) < FEWEST_DIGITS:
        return Number(digits, _whole(BETWEEN.join(digits)))
    trunk = f"(?:0{BETWEEN})?" if has_trunk else ""
    return Number(national, _whole(f"(?:{prefix}{BETWEEN})?{trunk}{BETWEEN.join(national)}"))


def _whole(pattern: str) -> re.Pattern[str]:
    # Include the opening bracket of an area code.
    return re.compile(rf"(?<![0-9])(?:\((?=[0-9+]{{1,5}}\)))?{pattern}(?![0-9])")
