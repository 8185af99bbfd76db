"""The names of the months in other languages, from Django's own translations."""

import gettext
from functools import cache
from importlib import resources

from memory.text.dates import MONTH_NAMES

LANGUAGES = ("de", "el", "es", "fr", "id", "it", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk")


def foreign_month(word: str) -> int | None:
    word = word.casefold()
    # Greek and Cyrillic names change their last letter with their case.
    return _months().get(word) or (None if word.isascii() else _months().get(word[:-1]))


@cache
def _months() -> dict[str, int]:
    """Read at the first need, which few English questions have."""
    months = {}
    for language in LANGUAGES:
        path = resources.files("django.conf") / f"locale/{language}/LC_MESSAGES/django.mo"
        with path.open("rb") as file:
            catalogue = gettext.GNUTranslations(file)
        for number, english in enumerate(map(str.title, MONTH_NAMES), start=1):
            for name in (catalogue.gettext(english), catalogue.pgettext("alt. month", english)):
                months[name.casefold()] = number
                if not name[0].isascii():
                    months.setdefault(name.casefold()[:-1], number)
    return months
