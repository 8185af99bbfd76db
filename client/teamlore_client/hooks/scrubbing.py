"""Takes secrets out of a command or its output before it leaves the machine.

It is blunter than the server's redaction, which must spare ids and hashes. An error needs neither.
"""

import os
import re
from pathlib import Path

MARK = "[redacted]"

_VALUE = r"""(?P<secret>\\?"[^"\n]*+"?|'[^'\n]*+'?|[^\s"']++)"""
_SECRET_WORD = (
    r"(?:pass(?:w(?:or)?d|phrase|code)?|pwd?|secret|token|key|auth|cred(?:ential)?s?|sig)"
)
_SAME_COMMAND = r"\b[^\n;|&]{0,200}?"
_PATTERNS = (
    r"://(?P<secret>[^\s/@:]{0,200}+(?::\S{1,200})?)@",
    r"://[^\s?]{1,300}+\?(?P<secret>[^\s\"']++)",
    r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>\S++)",
    r"(?i)\b(?:authorization|cookie)[\"']?: ?(?P<secret>.+)",
    r"(?i)\bbearer (?P<secret>[\w.+/=~-]{8,}+)",
    rf"(?i){_SECRET_WORD}(?:[_-]\w{{1,30}}+|\d{{1,3}}+)?\\?[\"']?\]?"
    rf" {{0,9}}+(?:=>|:=|[=:])(?:\*\*)? {{0,9}}+{_VALUE}",
    # As an argument, an element and a Kubernetes variable.
    rf"(?i){_SECRET_WORD}(?:[\"'], ?(?=[\"'])|>|\s{{1,40}}+value: ){_VALUE}",
    rf"(?i)(?:-{_SECRET_WORD}|_(?:pass(?:word)?|secret|token|key)|login \S{{1,60}}+ password)"
    rf" {{1,9}}+(?!-|value:){_VALUE}",
    rf"(?i)\b(?:password(?: is| (?=[\"']))|identified (?:with \w{{1,40}} )?by) ?{_VALUE}",
    rf"(?i)\bpassword for [\w ]{{1,60}}? is {_VALUE}",
    rf"\b(?:mysql\w{{0,10}}|mariadb|mongo\w{{0,10}}|sshpass|login){_SAME_COMMAND} -p ?{_VALUE}",
    rf"\bredis-cli{_SAME_COMMAND} -a {_VALUE}",
    rf" (?:-u ?|--user[ =]|-a )[\"']?[^\s:]{{0,100}}+:{_VALUE}",
    r"(?<![\w-])(?P<secret>(?:[sr]k[-_]|gh[pousr]_|github_pat_|gl[a-z]{2,3}-|xox[a-z]-|xapp-|tl_|hf_"
    r"|A[KS]IA|AIza|eyJ|pypi-|SG\.|ya29\.|hv[sb]\.|whsec_)[\w.+/=-]{12,}+)",
    r"(?<![\w.+-])(?P<secret>(?!git@)[\w.+-]{1,64}+@[a-z][\w-]{0,60}+\.[a-z][\w.-]++)",
)
_LONG_TOKEN = r"[A-Za-z0-9+/_=-]{16,}+"
# Where a digit meets a letter, or a capital follows a small letter. Random text has many.
_CHANGE = r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])"
_CHARACTERS_A_CHANGE = 4
_PRIVATE_KEY = r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z)"


def without_keys(text: str) -> str:
    """A private key has many lines, so it must go before any are chosen."""
    return re.sub(_PRIVATE_KEY, MARK, text) if "PRIVATE KEY" in text else text


def scrubbed(text: str) -> str:
    """Also without email addresses, and with `~` for the home folder."""
    if len(home := str(Path.home())) > 1:
        text = text.replace(home + os.sep, f"~{os.sep}")
    for pattern in _PATTERNS:
        text = re.sub(pattern, _marked, text)
    return re.sub(_LONG_TOKEN, _unless_words, text)


def _marked(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    return found.string[found.start() : start] + MARK + found.string[end : found.end()]


def _unless_words(token: re.Match[str]) -> str:
    """A long path could hide one random part, so each of its parts is tried too."""
    if _looks_random(token[0]):
        return MARK
    return re.sub(r"[^/_=-]{16,}+", lambda part: MARK if _is_key(part[0]) else part[0], token[0])


def _is_key(part: str) -> bool:
    is_one_case = part.islower() or part.isupper()
    return _looks_random(part) or (is_one_case and (len(part) >= 32 or not part.isalpha()))


def _looks_random(text: str) -> bool:
    return len(re.findall(_CHANGE, text)) * _CHARACTERS_A_CHANGE >= len(text)
