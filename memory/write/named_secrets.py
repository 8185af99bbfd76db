"""Finds secrets that have no recognisable format, by the name that they are assigned to.

The clearer the name, the less the value has to look like a secret: `DB_PASSWORD=` matches nearly
any value, and `stripe_key=` only one that looks random.
"""

import re
from collections.abc import Iterator

LONGEST_READ = 200

_NAME = (
    r"(?P<name>pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|cred(?:ential)?s?|auth|sig)"
    r"(?P<suffix>(?:[_-]?(?:base|value|prod(?:uction)?|stag(?:e|ing)|dev|test|live|old|new|\d\d?))?)"
)
_SIGN = r"""(?P<sign>
    (?:\\?["'`]|\*\*)?\]?[ \t]{0,40}+(?::=|=>|=(?!=)|:(?!:))(?:\*\*)?[ \t]{0,40}+
    | ["']?\s{1,40}+value:[ ]
    | ["'],[ ]?(?=["'][^"'\n]{1,200}["']\))
    | >(?=[^<\n]{1,200}</)
    | (?:[ ](?:for|of|on|to)(?:[ ][\w.-]{1,30}){1,3}?)?[ ](?:is(?:[ ]now)?|to):?[ ]
    | [ ]{1,8}+
)"""
NAMED = re.compile(_NAME + _SIGN, re.IGNORECASE | re.VERBOSE | re.ASCII)
# The rest of the name, read backwards from the word that `NAMED` found.
PREFIX = re.compile(r"[A-Za-z0-9_.-]{0,60}")
PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
QUOTED = re.compile(r"""(\\?["'`])(?P<value>(?:(?!\1)[^\n]){1,4000}+)\1""")
# It ends where the next setting begins.
BARE = r"""(?:(?![;&,][\w.-]{1,40}=|\\[nr]|</)[!#-&(-_a-~])"""
BARE_START, BARE_WHOLE = re.compile(f"{BARE}{{1,{LONGEST_READ}}}"), re.compile(f"{BARE}+")

REFERENCE = re.compile(
    r"""\$[({] | \$[A-Z_a-z]++(?:[0-9](?:_\w+)?)?$ | %[(s] | %\w+%$ | [<{\[(] | \*\*\*
    | [~.]{0,2}/[a-z.]
    | [A-Za-z]:\\ | \w+:// | [A-Za-z_][\w.]*(?:[(\[].*[)\]]|[(\[][{(\[]*|\(\w+=.*)$
    | (?:[a-z_][a-z_.]{2,}|(?:[A-Z][a-z]{2,})+)[(\[][a-z] | .*\{[a-z_]+\} | [\w.]+[a-z0-9]Key$
    | [a-z_]+(?:\.[A-Za-z_]+[0-9]?)+$ | [\w.+-]+@[a-z-]+\.[a-z.]+$
    | [A-Z]{2,}-[0-9]+$ | v?[0-9]+(?:[-.:/][0-9]+)+$ | (?:arn|vault|op|ssm|sha[0-9]+):""",
    re.VERBOSE,
)
STAND_IN = re.compile(
    r"""(?:change.?(?:me|this|it)|pass(?:word|phrase)?|secret|example|placeholder|redacted|required
    |optional|disabled|enabled|undefined|string|hidden|x+|(?:your|my|the|some)[_-].*|.*[_-]here
    |argon2\w*|pbkdf2\w*|(?:sha|aes|base|utf|oauth|hs|rs)-?[0-9]+|scram-sha-256)$""",
    re.IGNORECASE | re.VERBOSE,
)
WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}")
UNSPEAKABLE = re.compile(r"[^aeiouy]{4}|^[^aeiouy]+$", re.IGNORECASE)
SETTERS = ("ENV ", "setenv ", "setx ", "set -x ", "set -gx ", "secret set ")
HEX = re.compile(r"[0-9a-fA-F-]+")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words before `pass`, `key` or `token` that show whether the name is a secret's.
ACCOUNTS = _words(
    "db database pg postgres mysql mongo redis smtp mail ftp ssh admin root user login proxy ldap"
)
SECRET_KEYS = _words(
    """api app secret access account private encryption signing master license licence client auth
    service subscription session webhook shared consumer hmac jwt"""
)
NO_SECRET = _words(
    """by com first second last single multi two one all must render forward low high test tests
    cache public pub publishable site primary foreign sort partition idempotency object row hash
    routing dedup dedupe lookup gpg host project issue page next continuation pagination old"""
)


def spans(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for named in NAMED.finditer(text):
        if named.start() < done:
            continue
        quoted = QUOTED.match(text, named.end())
        bare = None if quoted else BARE_START.match(text, named.end())
        if quoted:
            start, value = quoted.start("value"), quoted["value"]
        elif bare:
            start, value = bare.start(), _trimmed(bare[0])
        else:
            continue
        if _is_secret(named, value[:LONGEST_READ], is_quoted=bool(quoted)):
            if bare and (whole := BARE_WHOLE.match(text, start)):
                value = _trimmed(whole[0])
            done = start + len(value)
            yield start, done


def _is_secret(named: re.Match[str], value: str, *, is_quoted: bool) -> bool:
    if len(value) < 6 or REFERENCE.match(value) or STAND_IN.match(value) or "[redacted]" in value:
        return False
    word, sign = named["name"].lower(), named["sign"].strip(" \t\n\"'`\\]*")
    behind = named.string[max(named.start() - 60, 0) : named.start()]
    prefix = PREFIX.findall(behind[::-1])[0][::-1]
    owner = next(reversed(PARTS.findall(prefix)), "").lower()
    is_variable = (prefix + named["name"]).isupper()
    is_password = word in ("password", "passwd", "passphrase", "passcode")
    # The word is only the end of a longer one, as in "bypass" or "monkey".
    is_tail = prefix[-1:].isalpha() and not (prefix[-1].islower() and named["name"].istitle())
    if not is_password and word != "secret":
        if owner in NO_SECRET or (is_tail and owner not in ACCOUNTS | SECRET_KEYS):
            return False
        is_password = word[0] == "p" and (is_variable or owner in ACCOUNTS or word == "pwd")
    if sign == "," and not (is_variable and behind.removesuffix(prefix)[-2:-1] == "("):
        return False
    is_assigned = sign in (":", "=", ":=", "=>", ",", ">", "value:") or (
        not sign and (prefix.startswith("--") or behind.removesuffix(prefix).endswith(SETTERS))
    )
    if is_assigned and (is_password or (word == "secret" and (is_variable or is_quoted))):
        is_literal = is_quoted or (is_variable and named["sign"] == "=")
        return _could_be_password(
            value, is_literal, word != "pass", is_variable or "phrase" in word
        )
    if not _looks_random(value):
        return False
    # A hash or an id is a secret only under a name that says so.
    is_plain = word != "key" or owner in SECRET_KEYS or (is_variable and bool(owner))
    if is_assigned:
        is_plain &= word not in ("pass", "pw")
        is_named = bool(owner) or is_variable or behind.endswith(("?", "&", "API ", "api "))
        return is_plain or (not HEX.fullmatch(value) and (is_named or word != "key"))
    says_so = is_password or word in ("secret", "token") or behind.lower().endswith("api ")
    return says_so and not HEX.fullmatch(value)


def _could_be_password(
    value: str, is_literal: bool, may_be_words: bool, may_be_spaced: bool
) -> bool:
    if " " in value:
        return is_literal and may_be_spaced
    if re.fullmatch(r"_*[A-Za-z]+(?:[_.][A-Za-z]+[0-9]?)+|_*[A-Za-z-]+[!?]?", value):
        return _looks_random(value) or (is_literal and may_be_words and len(value) >= 8)
    return value.isascii()


def _looks_random(value: str) -> bool:
    if len(value) < 12 or " " in value or not value.isascii() or not re.search("[A-Za-z]", value):
        return False
    if len(re.findall("[0-9][A-Za-z]", value)) > 1 or HEX.fullmatch(value):
        return True
    if not re.search("[0-9]|(?:[a-z][A-Z].*){3}", value):
        return False
    spoken = sum(len(word) for word in WORD.findall(value) if not UNSPEAKABLE.search(word))
    return spoken < 0.6 * sum(map(str.isalpha, value))


def _trimmed(value: str) -> str:
    """Without the punctuation of the sentence or the code around it."""
    trimmed = value.rstrip(".,;:\\")
    for opening, closing in ("()", "[]", "{}", "<>"):
        if opening not in trimmed:
            trimmed = trimmed.rstrip(closing)
    return trimmed
