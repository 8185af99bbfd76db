"""English words that are not names, however they are capitalised."""

import re

from memory.text.dates import MONTH_NAMES, WEEKDAYS

# Neither a name nor the first or last word of one.
FUNCTION_WORDS = frozenset(
    """
    a all also always an and any anybody anyone anything are as ask at avoid be because before both
    btw but by can do does don dont each either every everybody everyone everything for from fyi he
    her here his how i if in instead is it its keep let may must my neither never no nobody none nor
    not nothing now of off ok okay on once one only or our please prefer see shall she should so
    some somebody someone something stop tbd that the their then there these they this those to todo
    use we what when where whether which who whoever why will with yes you your
    """.split()  # noqa: SIM905
) | {*MONTH_NAMES, *WEEKDAYS}
# The terms and keywords that any program has. They can be part of a name, as in "Payments API".
GENERAL_TERMS = frozenset(
    """
    ai am api app async await bool boolean camelcase cd ci class cli const cpu crud db def delete
    e2e else enum error etc export false final fixme float function gb get gmt head id ii iii import
    int interface io kb main mb ms new nil note null number object os p0 p1 p2 p3 pascalcase patch
    phase pm post pr print private public put q1 q2 q3 q4 ram return rule self snake_case src static
    step str string switch tb test throw tier true try type ui undefined unknown uri url utc ux val
    var void while
    """.split()  # noqa: SIM905
)
# At the start of a sentence, these are the ordinary word.
ORDINARY_NOUNS = frozenset(
    """
    access account answer approval approach architecture auth backend backup branch budget bug build
    cache cash change check client code comment commit component config content context cost
    coverage customer data database date day default delivery dependency deploy design detail
    development doc document email entry event example feedback field file fix folder format
    frontend goal history input issue item job key language layout length level library life limit
    line list log logic login lunch mail memory message method mode model money month name network
    order output overtime package page password path pattern pay people phase plan policy price
    priority problem process product progress project purpose query rate reason record refund
    release report request research response result retry review risk rollback rule run safety
    schedule schema scope script search secret server service setup size source space speed staff
    stage state status step stock storage style success support system table task tax team text
    ticket time today token tomorrow tool traffic training travel update upgrade usage user value
    version water week work year yesterday
    """.split()  # noqa: SIM905
)
_ORDINARY_ENDING = re.compile(r"\w{3}(?:ing|[st]ion|ment|ness|ity|[ae]nce|ure|ed|ble)s?$")


def is_among(word: str, words: frozenset[str]) -> bool:
    """In any case, and also as a plural."""
    word = word.casefold()
    return word in words or word.removesuffix("s") in words


def is_ordinary(word: str) -> bool:
    lists = (FUNCTION_WORDS, GENERAL_TERMS, ORDINARY_NOUNS)
    return any(is_among(word, words) for words in lists) or bool(_ORDINARY_ENDING.search(word))
