"""The stems of words in other languages than English.

A passage is indexed by its `terms` and also by these stems. Each of a query's terms then matches
itself or any of its word's stems. A stem is tagged with its language, and a query's word is stemmed
as every language of its script, so a short query's language need not be known.
"""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

from memory.search.terms import ACCENTS, CJK, LONGEST_TERM, WORDS, fold, terms
from memory.text import function_words, languages
from memory.text.function_words import FUNCTION_WORDS
from memory.text.normalising import normalised

# A language that Snowball lacks is stemmed by cutting its words short.
OTHER = "other"
LATIN = {
    **{"ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "es": "spanish"},
    **{"et": "estonian", "fi": "finnish", "fr": "french", "hr": "serbian", "hu": "hungarian"},
    **{"id": "indonesian", "it": "italian", "lt": "lithuanian", "nl": "dutch", "no": "norwegian"},
    **{"pl": "polish", "pt": "portuguese", "ro": "romanian", "sv": "swedish", "tr": "turkish"},
}
EVERY_LATIN = (*LATIN.values(), OTHER)
# In the other scripts, the script decides. Each has its stemmers, and whose function words apply.
SCRIPTS = {
    "ARABIC": (("arabic", "persian"), ("ar", "fa")),
    "ARMENIAN": (("armenian",), ()),
    "CYRILLIC": (("russian",), ("ru", "uk", "bg")),
    "DEVANAGARI": (("hindi",), ("hi",)),
    "GREEK": (("greek",), ("el",)),
    "HEBREW": (("hebrew",), ("he",)),
    "TAMIL": (("tamil",), ()),
}
COMPOUNDING = {"german", "dutch", "swedish", "danish", "norwegian", "finnish"}
SHORTEST_PART = 4
LONGEST_COMPOUND = 40
# Snowball leaves many endings that make one word from another.
LONGEST_STEM = 7
SHORTENED = 5
# Snowball cuts some forms of a word too short, as "систему" to "сист". These give a second stem.
LIGHT = {
    "arabic": re.compile("^[وف]?(?:[بك]?ال|لل)(?=...)|(?<=...)(?:ات|ون|ين|ان|ية|[ةهيا])$"),
    "russian": re.compile("(?<=...)[аеиоуыьюяй]{1,2}$"),
    "turkish": re.compile(f"(?<=.{{{SHORTENED}}}).+"),
}
MOST_KEYWORDS = 3
# Letters that people leave unmarked, and Ukrainian's, for the Russian stemmer.
SAME_LETTERS = str.maketrans("ёіїєґँ", "еииегं", "़ـ")
HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
HEBREW_PREFIXES = re.compile("ו?(?:כש|[שכ])?(?:[בל]|מ?ה?)")
HEBREW_ENDING = re.compile("(?<=...)(?:יות|יימ|ימ|ות|ית|נו|[התיו])$")
ELISION = re.compile(
    r"\b(?:[cdjlmnst]|(?:jus|lors|puis)?qu|un|(?:a|da|de|ne|su|que)ll)'(?=\w\w)", re.IGNORECASE
)
UNSPACED_FUNCTION_WORDS = re.compile(
    rf"{'|'.join(function_words.UNSPACED)}"
    rf"|\b(?:{'|'.join(function_words.KOREAN)})(?:{'|'.join(function_words.KOREAN_ENDINGS)})?\b"
    rf"|(?<=[가-힣]{{2}})(?:{'|'.join(function_words.KOREAN_ENDINGS)})\b"
    # Japanese writes its particles and endings in hiragana.
    r"|[ぁ-ゟ]+"
)
# One letter of Thai, Lao, kana or Hangul says nothing. One Chinese character does.
LONE_LETTER = re.compile("[\u0e00-\u0eff\u3040-\u30ff\uac00-\ud7af]")
UNSPACED = re.compile(f"[{CJK}]")
UNSPACED_TERMS_IN_A_WORD = 4

_stemmer_lock = threading.Lock()


def passage_stems(text: str) -> list[str]:
    """English has none."""
    is_english = languages.is_english(text)
    if is_english and not languages.has_other_script(text):
        return []
    latin: tuple[str, ...] = ()
    skipped: frozenset[str] = frozenset()
    if not is_english:
        guesses = [each for each in languages.latin_languages(text) if each != "en"]
        latin = tuple(LATIN.get(each, OTHER) for each in guesses[:1])
        skipped = _function_words(guesses[:1])
    found: list[str] = []
    for word in WORDS.findall(_prepared(text)):
        if not _is_function_word(word, skipped):
            found += [*_stems(word, latin), *_parts(word, latin)]
    return found


def query_terms(text: str) -> tuple[list[str], dict[str, tuple[str, ...]]]:
    """A query's terms, less any language's function words, and the stems of their words."""
    if languages.is_english(text):
        is_keywords = len(text.split(maxsplit=MOST_KEYWORDS)) <= MOST_KEYWORDS
        may_be_foreign = is_keywords and not languages.has_english_grammar(text)
        latin = EVERY_LATIN if may_be_foreign else ()
        has_stems = may_be_foreign or languages.has_other_script(text)
        return terms(text), _stems_by_term(_prepared(text), latin) if has_stems else {}
    skipped = _function_words(list(languages.latin_languages(text)))
    content = UNSPACED_FUNCTION_WORDS.sub(" ", _prepared(text))
    content = WORDS.sub(
        lambda word: "" if _is_function_word(word[0], skipped) else word[0], content
    )
    found = [term for term in terms(content) if not LONE_LETTER.fullmatch(term)]
    return found or terms(text), _stems_by_term(content, EVERY_LATIN)


def terms_per_word(found: list[str]) -> float:
    """A word of a script with no spaces makes several terms."""
    unspaced = sum(not term.isascii() and bool(UNSPACED.match(term)) for term in found)
    return 1 + (UNSPACED_TERMS_IN_A_WORD - 1) * unspaced / max(len(found), 1)


def _stems_by_term(text: str, latin: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    found = {}
    for word in dict.fromkeys(WORDS.findall(text)):
        if (own := terms(word)) and (stems := _stems(word, latin)):
            found[own[-1]] = stems
    return found


def _prepared(text: str) -> str:
    """Accents stay on their letters, since the stemmers need them."""
    return ELISION.sub("", ACCENTS.sub("", normalised("NFKC", text)).replace("’", "'"))


def _function_words(guesses: list[str]) -> frozenset[str]:
    return frozenset().union(*(FUNCTION_WORDS.get(each, ()) for each in guesses))


def _is_function_word(word: str, latin: frozenset[str]) -> bool:
    word = word.replace("İ", "i").lower()
    own = SCRIPTS.get(_script(word), ((), ()))[1]
    return word in latin or any(word in FUNCTION_WORDS[each] for each in own)


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _stems(word: str, latin: tuple[str, ...]) -> tuple[str, ...]:
    """`latin` has the stemmers for a word in Latin letters."""
    script = _script(word)
    stemmers = latin if script == "LATIN" else SCRIPTS.get(script, ((OTHER,), ()))[0]
    if not word[0].isalpha() or len(word) > LONGEST_TERM or any(map(str.isdigit, word)):
        return ()
    # Turkish puts an apostrophe between a name and its ending.
    plain = word.replace("İ", "i").lower().partition("'")[0].translate(SAME_LETTERS)
    return tuple(stem for stemmer in stemmers for stem in _tagged(plain, stemmer))


def _parts(word: str, latin: tuple[str, ...]) -> Iterator[str]:
    """Every way to cut a compound in two. Nobody asks for most of the wrong halves."""
    for stemmer in COMPOUNDING.intersection(latin):
        # A German noun has a capital.
        is_noun = stemmer != "german" or word[0].isupper()
        if is_noun and word.isalpha() and len(word) <= LONGEST_COMPOUND:
            cuts = range(SHORTEST_PART, len(word) - SHORTEST_PART + 1)
            halves = (half for cut in cuts for half in (word[:cut], word[cut:]))
            yield from dict.fromkeys(stem for half in halves for stem in _stems(half, latin))


@functools.lru_cache(maxsize=10_000)
def _tagged(word: str, stemmer: str) -> tuple[str, ...]:
    if stemmer == "hebrew":
        stems = _hebrew(word)
    elif stemmer == OTHER:
        stems = [word[:SHORTENED]]
    else:
        with _stemmer_lock:
            stem = _snowball(stemmer).stemWord(word)
        stems = [stem if stemmer in COMPOUNDING else stem[:LONGEST_STEM]]
        if stemmer in LIGHT:
            stems.append(LIGHT[stemmer].sub("", word)[:LONGEST_STEM])
    return tuple(dict.fromkeys(f"{stemmer} {fold(stem)}" for stem in stems if stem))


@functools.cache
def _snowball(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name, 0)


def _hebrew(word: str) -> list[str]:
    """A first letter may be a prefix or the word's own, so both readings are kept."""
    word = word.translate(HEBREW_FINALS)
    starts = (at for at in range(5) if HEBREW_PREFIXES.fullmatch(word, 0, at))
    return [HEBREW_ENDING.sub("", word[at:]) for at in starts if len(word) - at >= 3 or not at]
