"""The grammar of one English line: whether it gives an order, and how to make it a prohibition."""

import re
from enum import Enum

# Words that are seldom anything but a verb at the start of a line.
VERBS = frozenset(
    """
    accept add adhere adopt adjust aim allow alter amend analyse analyze annotate append apply ask
    assert assign assume attach avoid await be begin break bring bump bypass catch choose clarify
    collect colocate co-locate combine communicate compare compose configure confirm consider
    consult convert create declare decouple define delegate delete depend deprecate derive describe
    disable discuss do duplicate edit eliminate embed embrace emit employ enable encapsulate
    encourage enforce ensure escalate establish evaluate exclude execute explain expose extend
    extract favor favour fetch find fix follow forget generate get give go guess handle hard-code
    hardcode have hide identify ignore implement improve include indent inform inherit initialise
    initialize inject insert inspect install instantiate integrate introduce invent investigate
    invoke isolate justify keep leave let leverage maintain make manage maximize mention migrate
    mimic minimise minimize mix modify move mutate normalize notify obey omit optimise optimize
    organise organize overwrite override perform persist prefer prepare prepend preserve prevent
    prioritise prioritize propagate propose protect provide publish put raise re-run read rebase
    recommend recreate reduce refactor refer refrain refuse regenerate register reinvent reject rely
    remember remove rename reorder repeat replace reproduce require rerun resolve respect respond
    restart restrict retain reuse revert rewrite run sanitise sanitize save say see send separate
    serialize set simplify skip specify split squash stay stick stop strive submit suggest summarise
    summarize suppress swallow take tell think throw touch translate treat try understand upgrade
    use utilise utilize validate verify wait warn wrap write
    """.split()  # noqa: SIM905
)
# Words that are nouns as often, as in "Test files live in tests/".
VERBS_OR_NOUNS = frozenset(
    """
    access answer audit batch block branch build cache call capture cast centralize change check
    cite clean clear clone close comment commit compile complete copy cover debounce debug default
    deploy design display document download drop encrypt end escape exit export fail flag focus
    force force-push format gate group guard hash import inline label launch limit link lint list
    load lock log look map mark match measure merge mirror mock model monitor name nest note open
    order output parse pass pin place plan point poll prefix present print profile pull push query
    quote record reference release render reply report request reset return review rotate route
    scope search select share ship show sign sort stage start state store structure stub style
    support surface switch sync tag target test track trigger trust turn type update upload watch
    work
    """.split()  # noqa: SIM905
)
_FINITE = frozenset(
    """
    is are was were has have can will may live lives use uses contains contain includes provides
    handles runs happens exists
    """.split()  # noqa: SIM905
)
_OPENS_OBJECT = frozenset(
    """
    a all an any both each every for from in it on only that the them these this to what when with
    your
    """.split()  # noqa: SIM905
)
_CONNECTIVES = _OPENS_OBJECT | {"and", "as", "at", "by", "is", "never", "not", "of", "or", "use"}
_BOLD = re.compile(r"(`[^`]{1,300}`)|(?<![/*])\*\*(?![/*.\s])|(?<![/*\s])\*\*(?![/*])")
_CODE = re.compile(r"`[^`]{1,300}`")
_NO = "❌🚫✗✘✖⛔👎🙅"
_YES = "✅✓✔☑👍"
_MARKS = re.compile(rf"[*_ ]{{0,3}}(?:([{_NO}]|:x:)|[{_YES}]|:white_check_mark:)\ufe0f? ?")
_INNER_MARK = re.compile(rf"(?:([{_NO}])|[{_YES}])\ufe0f?")
_ORNAMENT = re.compile(r"[\u2190-\u2bff\U0001f000-\U0001faff\ufe0f\u200d ]+")
_LABEL = re.compile(r"([^:`—–]{1,60}?)(?:: | [—–-] |—)(?=\S)")
_PREAMBLE = re.compile(
    r"(?:(?:please|also|then|first|just|only|and|but|so|instead|otherwise|finally|\w{3,15}ly),? )*",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"(?:if|when|whenever|before|after|for|in|on|to|while|unless|once|where|during|as|with"
    r"|inside|within|at|by)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"(?:(?:you|we) )?(?:never|no(?! longer)|do not|don['’]?t|avoid|refrain|stop|under no"
    r"|(?:must|should|shall|may|can|will) ?(?:not|never|n['’]t)|can['’]t|nothing"
    r"|nunca|não|jamais|ne|nie|niemals|nicht|kein\w{0,2}|не|никогда)\b(?!-)|不要|不得|禁止|避免",
    re.IGNORECASE,
)
_FORBIDS = re.compile(
    r"(?<!that )(?<!which )(?<!you )"
    r"\b(?:(?:must|should|shall|may) ?(?:not|never|n['’]t)|never|do not|don['’]?t"
    r"|(?:is|are) (?:\w{1,12} )?(?:forbidden|prohibited|banned|not allowed|not permitted))\b",
    re.IGNORECASE,
)
_BINDS = re.compile(
    r"\b(?:must|mustn['’]t|shall|should|shouldn['’]t|never|always|do not|don['’]?t|may not|avoid"
    r"|prefer|preferred|forbidden|prohibited|banned|disallowed|mandatory|discouraged|off-limits"
    r"|(?:is|are) required|required (?:for|before|on|in)|(?:not|only) (?:allowed|permitted)"
    r"|(?:needs?|ha(?:ve|s)) to|make sure|be sure|please|only use|use only|(?:is|are) expected to"
    r"|nunca|siempre|jamais|toujours|niemals|immer|sempre|debes?|deve|doit|muss)\b"
    r"|必须|必須|禁止|不要|不得|务必|避免|してください|ないこと|すること|금지|반드시|никогда|всегда",
    re.IGNORECASE,
)
_CONVENTION = re.compile(
    r"\b(?:belongs? (?:in|under)|go(?:es)? (?:in|into|under|through)|(?:one|a single) \w{1,20} per"
    r"|max(?:imum)?\.? \d|at (?:most|least) \d|requires? (?:a|an|approval)|over `|instead of"
    r"|rather than|(?:camel|pascal|snake|kebab)[_-]?case)|, not\b|\(not\b|\bonly[.;,]|\bonly$"
    r"|^(?:all|every|each|only|new) |[;,—] no\b",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"[,;(] ?(?:and |but )?(?:not|never) (?!even|ever)|\binstead(?! of)")
_REMEDY = re.compile(
    r"(?:always|prefer|instead|make sure|ensure|remember|only use|(?:you )?(?:must|should))\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"`[^`]{1,300}`|\([^()]{1,300}\)|\b(?:e\.g|i\.e|vs|etc|cf)\.|([.!?] (?=[A-Z`\"\[])|。)"
)
_CLAUSE_END = re.compile(r"[;:] |, | [—–-] |—")
_DEPENDS = re.compile(
    r"(?:it|its|this|these|that|those|they|otherwise|instead|but|except|unless|ok|then|so|if so"
    r"|if not|for example|e\.g|the (?:only )?exception|exception|also|see|no exceptions)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"\b(?:instead(?! of)|them|these|those|exempt|there)\b|^\S{1,20} it\b")


class Mark(Enum):
    YES = "yes"
    NO = "no"


def mark_of(text: str) -> tuple[Mark | None, str]:
    """Split off a leading ✅ or ❌."""
    found = _MARKS.match(text)
    if not found:
        return None, text
    return Mark.NO if found[1] else Mark.YES, text[found.end() :]


def plain(text: str) -> str:
    """Remove bold type and a leading emoji, and put later ✅ and ❌ into words."""
    text = _BOLD.sub(lambda found: found[1] or "", text)
    if found := _ORNAMENT.match(text):
        text = text[found.end() :]
    text = _INNER_MARK.sub(lambda found: "(wrong)" if found[1] else "(right)", text)
    return " ".join(text.split())


def split_label(text: str) -> tuple[str, str]:
    """Split "Errors: return early" into its label and the rest."""
    found = _LABEL.match(text)
    return (found[1], text[found.end() :]) if found and found[1].count(" ") < 6 else ("", text)


def words_of(text: str) -> list[str]:
    return [word.strip("*_.,!\"'()").lower() for word in text[:300].split()]


def is_unfinished(line: str) -> bool:
    last = line.rpartition(" ")[2]
    return last.endswith((",", "(", "+", "/", "—")) or last.lower() in _CONNECTIVES


def starts_with_a_verb(text: str, *, sure: bool = True) -> bool:
    """Without `sure`, a word that may also be a noun is taken as a verb."""
    first, *rest = words_of(_after_preamble(text)) or [""]
    if first.rstrip(":") in ("run", "use") and not rest:
        return True
    if first not in VERBS and first not in VERBS_OR_NOUNS:
        return False
    if rest and (rest[0] in ("-", "—", "–") or rest[0] in _FINITE):
        return False
    if first in VERBS:
        return bool(rest) or not sure
    if rest and rest[0] in _OPENS_OBJECT:
        return True
    is_a_subject = not _FINITE.isdisjoint(rest[:3]) or any(word[-1:] == ":" for word in rest[:2])
    return not is_a_subject and (len(rest) > 2 or (bool(rest) and not sure))


def is_surely_a_verb(text: str) -> bool:
    """True for "Test the cache", and not for "Test data in the cache"."""
    first, second, *_ = *words_of(_after_preamble(text)), "", ""
    return starts_with_a_verb(text) and (first in VERBS or second in _OPENS_OBJECT)


def is_gerund(text: str) -> bool:
    first, *rest = words_of(text.removeprefix("Not ")) or [""]
    is_noun = first.endswith(("thing", "string")) or not rest or rest[0] in _FINITE
    return first.endswith("ing") and first.isalpha() and not is_noun


def is_negative(text: str) -> bool:
    """Whether it already says what not to do."""
    parts = [_after_preamble(part) for part in (text, split_label(text)[1])]
    if starts_with_a_verb(text, sure=False) and not _NEGATION.match(parts[0]):
        return False
    if any(_NEGATION.match(part) for part in parts):
        return True
    return not is_gerund(text) and bool(_FORBIDS.search(_CODE.sub("code", sentences(text)[0])))


def is_remedy(text: str) -> bool:
    """Whether it says what to do instead, as lists of don'ts sometimes do."""
    clause = re.split(r"[.;:] | [—–-] |—|→| \((?!not|never)", text, maxsplit=1)[0]
    if _REMEDY.match(clause):
        return True
    return clause.lower().startswith(("use ", "keep ")) and bool(_CONTRAST.search(clause.lower()))


def opens_with_an_order(text: str) -> bool:
    text = _after_preamble(plain(text[:300]))
    return bool(_NEGATION.match(text) or _REMEDY.match(text)) or starts_with_a_verb(text)


def binds(text: str) -> bool:
    """Whether it has a word such as "must" or "never"."""
    bare = _CODE.sub("code", text)
    starts = (_after_preamble(part) for part in (bare, split_label(bare)[1]))
    return bool(_BINDS.search(bare)) or any(map(_NEGATION.match, starts))


def gives_an_order(sentence: str) -> bool:
    if opens_with_an_order(sentence):
        return True
    bare = _CODE.sub("code", sentence[:1000])
    # "`make test`: run the tests" only describes a command.
    if sentence.startswith("`") and _CLAUSE_END.match(bare, len("code")):
        return False
    if _CONDITION.match(split_label(bare)[1]) or _CONDITION.match(bare):
        return any(map(opens_with_an_order, _CLAUSE_END.split(bare)))
    return any(map(opens_with_an_order, [split_label(bare)[1], *re.split("; | — ", bare)]))


def states_a_convention(sentence: str) -> bool:
    return bool(_CONVENTION.search(sentence))


def sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_END.finditer(text) if found[1]]
    parts = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [part for part in parts if part] or [""]


def depends_on_the_last(sentence: str) -> bool:
    return bool(_DEPENDS.match(sentence) or _REFERS_BACK.search(sentence))


def continued(opening: str, text: str) -> str:
    """Join "Do not" and "Store money" as "Do not store money"."""
    first = text.split(" ", 1)[0]
    is_a_word = first.istitle() or first.lower() in VERBS | VERBS_OR_NOUNS
    return f"{opening} {first.lower() if is_a_word else first}{text[len(first) :]}"


def _after_preamble(text: str) -> str:
    if text.split(" ", 1)[0].lower() in ("apply", "rely", "reply"):
        return text
    found = _PREAMBLE.match(text)
    return text[found.end() :] if found else text
