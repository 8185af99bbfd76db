"""Finds an end user's single-valued attributes, such as their address, in a statement.

"Send it to 5 Elm Road from now on" shares no word with "I live at 12 Oak Street", so a model sees
no contradiction. Here a value is found by its format, and the words around it say whose it is.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from memory.inference import english_embedder
from memory.write.reconcile.cues import any_of

_PROPER = r"[A-ZÀ-Þ][\w'’&-]*(?: (?:(?:de|del|la|upon|on|am|van|von|of|&) )?[A-ZÀ-Þ][\w'’&-]*){0,3}"
_WORD = r"[^\W\d_]{3,30}"
_FILLER = r"(?!(?i:to|at|in|on|of|for|from|and|is|my|a|an|down|up|the|minutes?|miles?|days?)\b)"
_LATELY = (
    r"(?: (?:now|currently|still|actually|just|recently|back|over|up|down|out|house|home)){0,2}"
)
STREET = re.compile(
    rf"""\b\d{{1,5}}[a-z]?,?\ (?:{_FILLER}[\w'’.-]{{1,30}}\ ){{1,3}}?
        (?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|terrace|crescent|mews|hwy
        |(?-i:(?=[A-Z]))(?:way|close|court|ct|place|pl|square|gardens|grove|row|hill|walk|park
        |parade|highway|parkway|circle|trail|quay|wharf|view|rise|green|loop|alley|plaza))\b
    |(?<=\ on\ )(?-i:[A-Z]){_WORD}\ (?-i:Street|Road|Avenue|Lane)\b
    |\b\d{{1,5}},?\ (?:rue|avenue|boulevard|calle|via|rua)(?:\ \w{{1,3}}\b){{0,2}}\ {_WORD}
    |\b(?:calle|via|rua|avenida)(?:\ [^\W\d_]{{1,30}}){{1,3}},?\ \d{{1,5}}\b
    |\b{_WORD}\ ?(?:stra(?:ss|ß)e|str\.|weg|platz|gasse|allee|straat|laan|gracht|gatan|gata
        |vej|veien)\ \d{{1,5}}\b
    |\bp\.?o\.?\ box\ \d{{1,8}}\b
    |(?:(?<=live\ at\ )|(?<=lives\ at\ )|(?<=moved\ to\ )|(?<=place\ is\ )|(?<=address\ is\ )
        |(?<=address:\ )|(?<=address\ [-–—]\ ))\d{{1,5}}[a-z]?\ (?:The\ )?(?-i:[A-Z]){_WORD}""",
    re.IGNORECASE | re.VERBOSE,
)
PLACE = re.compile(
    rf"(?i:\b(?:(?:liv(?:e|es|ing)|resid(?:e|es|ing)|based|located|settled){_LATELY} in"
    rf"|(?:moved|relocated|emigrated){_LATELY}(?: from [\w' -]{{1,40}}?)? to"
    rf"|(?:left) [\w' -]{{1,40}}? for|(?:home|city|town|address|place) is{_LATELY}(?: in)?"
    rf"|(?P<maybe_a_visit>(?:am|['’]m|are|['’]re|is) now in)"
    rf"|(?:am|['’]m|['’]re|are|is) in(?=[\w ]{{1,40}} (?:for good|permanently|these days))) )"
    rf"(?P<value>{_PROPER}|{_FILLER}{_WORD})"
)
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,4}")
PHONE = re.compile(
    r"(?<![\w#.-])(?!\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4})"
    r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?![\w@])"
)
NAME = re.compile(
    rf"(?i:\b(?:(?:my|his|her|their|user['’]s|customer['’]s|^)(?: ?(?:new|full|legal|married))?"
    rf" ?name(?: is| has changed to| changed to|['’]s|:)"
    rf"|changed (?:my|his|her|their) name(?: from [\w -]{{1,40}}?)? to"
    rf"|(?:go|goes|going) by|call me|(?:am|['’]m) (?:now )?called){_LATELY} )"
    rf"(?!\w+day\b|ASAP)(?P<value>{_PROPER})"
)
EMPLOYER = re.compile(
    rf"(?i:\b(?:(?:work|works|working|employed){_LATELY}(?: as an? [\w ]{{1,30}}?)? (?:at|for|by)"
    rf"|(?:job|role|position) (?:is )?(?:at|with)|employer(?: is|:)|hired by"
    rf"|left [\w' &-]{{1,40}}? (?:to join|and joined)){_LATELY} )(?P<value>{_PROPER})"
)

SAYS_ADDRESS = any_of(
    r"""address, liv(?:e|es|ing), resid\w+, home, house, flat, apartment, (?:new|my|our) place,
    mov(?:e|ed|ing), relocated, based, send, ship, deliver\w*, post, mail, forward, find (?:me|us),
    reach (?:me|us), go to, come to, update, change"""
)
# Without a word for a home, only these make it the subject's: "I'm at 5 Elm Road these days".
BEFORE_AN_ADDRESS = re.compile(
    r"(?i)(?:(?:['’]m|\bam|['’]re|\bare)(?: now)? at|\bit(?:['’]s| is)(?: now)?|\buse) \d"
)
SAYS_CONTACT = any_of(
    r"""number, phone, telephone, mobile, cell, e-?mail, address, inbox, call, ring, text, reach\w*,
    contact, write, send, use, whatsapp, now, instead, new, switched, changed?, update"""
)
_OTHERS = """mother mum mom father dad parent sister brother son daughter wife husband partner
    friend neighbou?r colleague boss manager assistant landlord doctor aunt uncle cousin
    grand[mpfsdc]\\w+ ex kid child children dog cat driver courier recipient"""
SOMEBODY_ELSE = any_of(
    rf"""(?<!with my )(?<!with our )(?<!with the )(?:{"|".join(_OTHERS.split())})s?(?! and I\b),
    emergency, your (?!records|system|files?),
    (?:the|a) (?:store|shop|branch|depot|warehouse|clinic|locker)"""
)
FOR_A_WHILE = any_of(
    r"""this (?:once|one|time|order|parcel|package|week|weekend|month|summer), one-off, gift, hotel,
    holiday, vacation, staying, visiting, until, temporar\w+, for now, for today"""
)
NOT_THE_ONE = any_of(
    r"""also(?= ), too, as well, another, additional, second, secondary, backup,
    alternat\w+, other,
    might, may(?= [a-z]), maybe, perhaps, probably, if(?! you (?:can|could|would)), thinking,
    considering, plan(?:ning|s)? to, hop(?:e|ing) to,
    next (?:week|month|year|spring|summer|autumn|fall|winter), will (?:be )?mov\w+, grew up, born,
    years ago, as a child,
    (?:love|like|want|wish) to (?:live|move|work), copy, cc, returns?,
    (?:was|were) (?:left|sent|delivered|shipped)"""
)
ANOTHER_NUMBER = any_of(
    r"""order, invoice, account, tracking, ticket, reference, card, policy, serial, member\w*,
    booking, passport, licen[cs]e, customer (?:number|id), case, iban, code, fax, loyalty"""
)
# Words just before a value which say that it has ended.
BEFORE_AN_OLD_VALUE = re.compile(
    r"\b(?:(?:from(?! now)|instead of|rather than|not|left|was|out of)(?: [\w']{1,12})?"
    r"|(?:no longer|old|previous(?:ly)?|former(?:ly)?|used to|stop|never|not|\w{2,6}n['’]t"
    r"|forget|delete|remove)\b"
    r"[^,;:—]{0,40}) $",
    re.IGNORECASE,
)
# Words before an address which say that a parcel went there, or that the subject lives nearby.
BEFORE_ANOTHER_PLACE = re.compile(
    r"\b(?:opposite|near|behind|next (?:door )?to|(?:went|gone) to|(?:arrived|ended up) at"
    r"|(?:you|they)(?:['’]ve| have)? (?:sent|delivered|shipped|left)(?: \w{1,20}){1,3}"
    r"|(?:to|at) the wrong (?:address|house)[,:]?) $",
    re.IGNORECASE,
)
MOVES = any_of(
    """moved, relocated, emigrated, left, new, now, these days, changed?, instead, actually,
    correction, as of, going forward, no longer"""
)
PURPOSES = {
    "billing": any_of(r"billing, invoic\w+"),
    "work": any_of(
        "work(?= (?:address|e-?mail|phone|number|mobile|at)), at work, office, business"
    ),
    "landline": any_of("landline, home (?:phone|number)"),
}
CLAUSE_BREAK = re.compile(
    r"(?<![A-Z][a-z]\.)(?<!\b[A-Z]\.)(?<!Ave\.)(?<=[.!?;]) +(?=[^\W\d])|(?<!\s)\s*\n\s*"
    r"|(?<=[.!?]) +(?=(?:I|My|We|Our)\b)"
    r"|(?<!wife)(?<!husband)(?<!partner)(?:,? (?:and|but)|,) "
    r"(?=(?:I|my|we|our|he|she|they|his|her|their)\b)"
    r"|,? and (?=(?:am|is|are|has|have|lives?|works?|moved)\b)"
)
FIRST_PERSON = any_of("I, my, me, we, our, us")
PLACES = ("Paris", "Chicago", "Kenya", "Tokyo", "California", "Yorkshire", "a town", "a city")
NOT_PLACES = (
    *("Windows", "Netflix", "Friday", "a subscription plan", "a phone brand", "a software product"),
    *("a bank", "a company", "a department at work", "a diet"),
)
LEAST_PLACE_MARGIN = 0.03


@dataclass(frozen=True)
class Value:
    # "street", "place", "email", "phone", "name" or "employer".
    sort: str
    # "billing", "work", "landline", or nothing.
    purpose: str
    # Equal for two spellings of one value.
    key: frozenset[str]
    # The statement says that it no longer holds.
    has_ended: bool

    @property
    def attribute(self) -> tuple[str, str]:
        return "address" if self.sort in ("street", "place") else self.sort, self.purpose


@dataclass(frozen=True)
class _Whole:
    """Cues from the whole statement, found once and shared by its clauses."""

    is_for_a_while: bool
    says_address: bool
    says_contact: bool
    moves: bool
    has_moved: bool

    @classmethod
    def of(cls, text: str) -> "_Whole":
        return cls(
            is_for_a_while=bool(FOR_A_WHILE.search(_without_values(text))),
            says_address=bool(SAYS_ADDRESS.search(text)),
            says_contact=bool(SAYS_CONTACT.search(text)),
            moves=bool(MOVES.search(text)),
            has_moved="moved" in text,
        )


@lru_cache(maxsize=64)
def values_in(text: str) -> list[tuple[str, list[Value]]]:
    """Each clause, with the values that it gives as the subject's own. Raises ModelUnavailable."""
    found = []
    is_about_another = False
    whole = _Whole.of(text)
    for clause in filter(str.strip, CLAUSE_BREAK.split(text)):
        words = _without_values(clause)
        # "My sister has moved. Her address is ..."
        is_about_another = bool(
            SOMEBODY_ELSE.search(words) or (is_about_another and not FIRST_PERSON.search(clause))
        )
        is_question = clause.endswith("?") and not re.search(
            r"(?i)\b(?:can|could|would) (?:you|I (?:get|have|change|update))", clause
        )
        is_aside = whole.is_for_a_while or NOT_THE_ONE.search(words) or is_question
        found.append((clause, [] if is_about_another or is_aside else list(_values(clause, whole))))
    return found


def _without_values(text: str) -> str:
    """Remove addresses, so that "Second Street" is not read as the cue "second"."""
    return EMAIL.sub(" ", STREET.sub(" ", text))


def holds_a_value(text: str) -> bool:
    """Whether it holds a street address, email address or phone number, whoever it belongs to."""
    return any(shape.search(text) for shape in (STREET, EMAIL, PHONE))


def _values(clause: str, whole: _Whole) -> Iterator[Value]:
    purpose = next(
        (name for name, cue in PURPOSES.items() if cue.search(_without_values(clause))), ""
    )
    is_theirs = whole.says_address or (BEFORE_AN_ADDRESS.search(clause) and whole.moves)
    streets = list(STREET.finditer(clause)) if is_theirs else []
    matches = {"street": streets, "name": list(NAME.finditer(clause))}
    matches["employer"] = list(EMPLOYER.finditer(clause))
    if not streets:
        matches["place"] = [
            match
            for match in PLACE.finditer(clause)
            if (not match["maybe_a_visit"] or whole.has_moved) and _names_a_place(match)
        ]
    if whole.says_contact:
        matches["email"] = list(EMAIL.finditer(clause))
        if not ANOTHER_NUMBER.search(re.sub(r"(?i)\b(?:on|to|for|in) (?:my|the) \w+", "", clause)):
            matches["phone"] = list(PHONE.finditer(clause))
    for sort, some in matches.items():
        start = 0
        for match in some:
            before = clause[start : match.start()]
            start = match.end()
            if BEFORE_ANOTHER_PLACE.search(before):
                continue
            has_ended = bool(BEFORE_AN_OLD_VALUE.search(before))
            key = _key(sort, match["value"] if match.re.groups else match[0])
            yield Value(sort, "" if sort in ("name", "employer") else purpose, key, has_ended)


def _key(sort: str, value: str) -> frozenset[str]:
    if sort == "phone":
        # With or without the country's code.
        return frozenset([re.sub(r"\D", "", value)[-7:]])
    if sort == "email":
        return frozenset([value.casefold()])
    words = re.findall(r"\w+", value.casefold())
    # A street's last word has several spellings.
    return frozenset(
        words[:-1] if sort == "street" and words[0][0].isdigit() and len(words) > 2 else words
    )


def _names_a_place(match: re.Match[str]) -> bool:
    """Whether the name is a place. People also "move to" Android, or to the Gold plan."""
    name = match["value"]
    if name[0].isupper() and re.match(r"(?i)liv|resid", match[0]):
        return True
    [vector] = english_embedder().embed([name])
    place, other = (
        np.sort(_vectors_of(some) @ vector)[-2:].mean() for some in (PLACES, NOT_PLACES)
    )
    return bool(place - other >= LEAST_PLACE_MARGIN)


@cache
def _vectors_of(examples: tuple[str, ...]) -> np.ndarray:
    return np.array(english_embedder().embed(list(examples)))


def what_remains(older: str, newer: str) -> str | None:
    """The clauses of the older statement that still hold. None if the newer one ends none."""
    stated = [value for _, values in values_in(newer) for value in values]
    clauses = values_in(older) if stated else []
    kept = [
        clause
        for clause, values in clauses
        if not any(_is_ended(value, older, stated, newer) for value in values)
    ]
    if len(kept) == len(clauses):
        return None
    return " ".join(_as_sentence(clause) for clause in kept if not _is_only_a_lead_in(clause))


def _is_ended(old: Value, older: str, stated: list[Value], newer: str) -> bool:
    rivals = [value for value in stated if value.attribute == old.attribute]
    current = {(value.sort, value.key) for value in rivals if not value.has_ended}
    if old.has_ended or any(old.key <= key or key <= old.key for _, key in current):
        return False
    if any(value.has_ended and value.key == old.key for value in rivals):
        return True
    left = (value.key for value in rivals if value.has_ended and value.sort == "place")
    if any(town <= _words_of(older) for town in left):
        return True
    if len(current) != 1:
        return False
    ((sort, key),) = current
    if sort == old.sort:
        return True
    # A street and a town may be one address.
    town, street = (key, older) if sort == "place" else (old.key, newer)
    if town <= _words_of(street):
        return False
    names_its_town = any(
        re.match(r",? (?:in )?[A-Z]", street[found.end() :]) for found in STREET.finditer(street)
    )
    return names_its_town or bool(MOVES.search(newer))


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _is_only_a_lead_in(clause: str) -> bool:
    return len(clause.split()) < 3 or bool(MOVES.search(clause) and len(clause.split()) < 6)


def _as_sentence(clause: str) -> str:
    clause = clause.rstrip(";, ")
    return clause[0].upper() + clause[1:] + ("" if clause[-1] in ".!?" else ".")
