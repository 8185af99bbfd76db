"""Takes secrets out of text before it is stored.

A secret is known by its shape, or by the name or option before it. Scanners made for source code
also flag any random-looking string, which here would destroy commit hashes and ids.
"""

import re

from lorecore.cleaning import clean
from memory.text.private import without_private
from memory.write import named_secrets

MARK = "[redacted]"

_BASE = r"[A-Za-z0-9_-]"
_TOKENS = (
    rf"tl_{_BASE}{{43}}",
    # OpenAI, Anthropic and their imitators. The digit or capital keeps slugs out.
    rf"sk-(?={_BASE}{{0,200}}[A-Z0-9]){_BASE}{{20,}}",
    r"sk-[a-z]{32,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/=]{24,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_[A-Za-z0-9_]{30,}",
    rf"gl(?:pat|dt|rt|ptt)-{_BASE}{{20,}}",
    r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",
    rf"AIza{_BASE}{{35}}",
    rf"(?:ya29\.|GOCSPX-){_BASE}{{20,}}",
    r"(?:hf|npm|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{30,}",
    rf"(?:pypi-AgE|xai-|pplx-|m0-){_BASE}{{36,}}",
    rf"[0-9]{{8,10}}:AA{_BASE}{{33}}",
    rf"(?:hv[sb]\.|lin_api_|ntn_|sbp_|dckr_pat_|ATATT3|sntry[su]_|glsa_){_BASE}{{24,}}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    rf"SG\.{_BASE}{{22}}\.{_BASE}{{43}}",
    rf"eyJ{_BASE}{{8,}}\.eyJ{_BASE}{{8,}}\.{_BASE}{{8,}}",
)
_SECRET_NAME = (
    r"(?:api[_-]?key|secret|(?:secret|access|account|private)[_-]?key|token|passw(?:or)?d)"
)
# A value with letters and digits, so that `token = next_token()` and `API_KEY=$KEY` stay.
_VALUE = r"(?=[\w+/=.~-]{0,200}\d)(?=[\w+/=.~-]{0,200}[A-Za-z])[\w+/=.~-]{16,}(?![\w+/=.~(-])"
_NO_TYPE = r"(?![\w.]{1,60}(?:Private|Public|Secret)Key\b)"
# A command's argument that is not a variable or a placeholder.
_ARGUMENT = r"[\"']?(?P<secret>(?![-$<{*\[])[^\s\"'`]{4,200}+)"
_SAME_COMMAND = r"\b[^\n;|&]{0,200}?"

# In each pattern, the group `secret` is the part that is redacted.
PATTERNS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        # With no END line, the key runs as far as the text looks like one.
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S]){0,20000}+-----END [A-Z0-9 ]{0,40}-----"
        r"|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,})*))",
        rf"(?<![A-Za-z0-9_-])(?P<secret>{'|'.join(_TOKENS)})",
        r"://[^\s:/@]{0,200}:(?!\d{1,5}[/?#])(?![$<{*\[])(?P<secret>[^\s\"'<>]{1,200})@(?=[\w\[/])",
        r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})",
        rf"discord(?:app)?\.com/api/webhooks/[0-9]{{1,30}}/(?P<secret>{_BASE}{{20,}})",
        rf"\b(?:mysql(?:dump|admin)?|mariadb){_SAME_COMMAND} -p{_ARGUMENT}",
        rf"\b(?:sshpass|(?:docker|podman|az) login\b[^\n;|&]{{0,200}}?) -p {_ARGUMENT}",
        rf"\bredis-cli{_SAME_COMMAND} -a {_ARGUMENT}",
        rf"\bcurl{_SAME_COMMAND} (?:-u ?|--user[ =])[\"']?[^\s:]{{0,100}}:{_ARGUMENT}",
        r"(?i:identified (?:with \w{1,40} )?by|(?:with|login|encrypted) password) "
        r"'(?P<secret>(?![$<{*\[%])[^'\n]{4,200})'",
        rf"(?i:cookie: [^\n]{{0,200}}?(?:session|sess_?id|session_?id|sid))=(?P<secret>{_VALUE})",
        rf"(?i:\bbearer|authorization: (?:basic|token)) (?P<secret>{_VALUE})",
        rf"(?i:{_SECRET_NAME})[\"']? ?[:=] ?[\"']?{_NO_TYPE}(?P<secret>{_VALUE})",
    )
)


def redact(text: str) -> str:
    """Storable text with no secret in it."""
    text = without_private(clean(text))
    # The shortest thing that can match is `://:p@h`.
    if len(text) < 7:
        return text
    for pattern in PATTERNS:
        text = pattern.sub(_mark, text)
    edges = [0, *(edge for span in named_secrets.spans(text) for edge in span), len(text)]
    return MARK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _mark(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    return found.string[found.start() : start] + MARK + found.string[end : found.end()]
