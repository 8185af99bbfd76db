"""Read a shell command: its parts, whether each is read-only, and what it does in plain words."""

import re

READERS = frozenset(
    """
    ls cat head tail less more wc grep egrep rg ag find fd tree stat file du df pwd cd echo
    printf which whoami date uname hostname diff sort uniq cut tr jq yq awk sed nl column
    basename dirname realpath ps top free uptime lsof ss netstat man bat true sleep test
    printenv dig nslookup journalctl sha256sum md5sum
    """.split()  # noqa: SIM905
)
PROGRAMS = READERS | frozenset(
    """
    git env gh npm npx pnpm yarn bun node deno pip pip3 uv poetry python python3 pytest ruff
    mypy tox cargo go make cmake mvn gradle dotnet bundle rails gem composer php docker podman
    kubectl helm terraform pulumi ansible ansible-playbook aws gcloud az heroku fly vercel psql
    mysql sqlite3 mongosh redis-cli pg_dump curl wget ssh scp rsync sudo rm mv cp mkdir touch
    chmod chown ln tar zip unzip apt apt-get brew dnf systemctl bash sh export source kill
    crontab conda alembic tsc eslint prettier jest vitest twine dd openssl
    """.split()  # noqa: SIM905
)
# Programs that are also the first word of many a sentence.
ORDINARY_WORDS = frozenset(
    """
    go make find test sort cut more less head file top free date which man sleep true export
    source kill fly bundle touch zip brew tree python node docker terraform diff column
    """.split()  # noqa: SIM905
)
READ_ONLY = re.compile(
    r"git (-C \S+ )?(status|log|diff|show|blame|fetch|ls-files|rev-parse|describe|grep|shortlog"
    r"|reflog|stash list|remote -v|(branch|tag)( -[avrl]+| --list| --show-current)?$)"
    r"|gh \w+ (list|view|status|diff|checks|watch)"
    r"|(kubectl|docker|docker compose|helm) (get|describe|logs|top|ps|images|inspect|list|status)"
    r"|(npm|pnpm|yarn|pip3?|uv pip|poetry|brew) (ls|list|show|view|outdated|why|freeze|info)"
    r"|terraform (plan|show|validate|output)|systemctl status"
    r"|aws \S+ (ls|describe-|list-)|\S+ (--version|--help)$"
)


def _then(first: str, later: str, *, within: str = ".") -> str:
    """Only the earliest `first` is tried. Trying each would take quadratic time."""
    return rf"(?<!{within})(?>{within}*?(?:{first})){within}*(?:{later})"


IN_STAGE = r"[^|]"
IN_PLACE = _then(r"\b(sed|yq|awk)\b", r" (-[a-zA-Z]*i|--in-?place)", within=IN_STAGE)
WRITING = re.compile(
    "|".join(
        [
            r">(?!&| ?/dev/null)| & |\$\(|<\(|`|\bsystem ?\(|\breflog (expire|delete)",
            r" -(delete|exec(dir)?|ok(dir)?|fprint[f0]?|fls)\b| --(exec|vacuum)\b",
            IN_PLACE,
            _then(r"\b(git|sort)\b", r" --output\b", within=IN_STAGE),
            _then(r"\b(sort|tree)\b", r" -[a-zA-Z]*o", within=IN_STAGE),
            _then(r"\bfd\b", r" -[xX]\b", within=IN_STAGE),
        ]
    )
)
SHELL_SIGNS = re.compile(r" --?[a-zA-Z]|\||&&|[\w.]/[\w.]|\$\w|\w=\S| \w+\.\w{1,4}$")
PREFIX = re.compile(r"^(?:\$ |\w+=\S* +)+")
# Quoted text and comments are matched whole, so that a separator inside them separates nothing.
PART = re.compile(r"""(?:(?<!\S)#.*|'[^']*'|"[^"]*"|(?!&&|\|\|)[^;\n])+""")
STAGE = re.compile(r"""(?:'[^']*'|"[^"]*"|[^|])+""")

# `cat > FILE <<END`, with the lines that it writes.
FILE_WRITE = re.compile(
    r"""\bcat (?:>>? ?(?P<path>\S+) )?<<-? ?['"]?(?P<end>\w+)['"]?"""
    r"(?(path)| >>? ?(?P<target>\S+))\n(?P<content>(?s:.*?))(?:^(?P=end)$|\Z)",
    re.MULTILINE,
)

INSTALLERS = r"\b(pip3?|uv|poetry|npm|pnpm|yarn|bun|cargo|gem|go|composer|conda|brew|apt|apt-get)"
MEANINGS = [
    (re.compile(pattern), meaning)
    for pattern, meaning in [
        (_then(r"\bgit push\b", r" -f\b| --force| \+\w"), "force-push, rewriting history"),
        (_then(r"\bgit push\b", r" (--delete|:\w)") + r"|\bgit branch -[dD]\b", "delete a branch"),
        (_then(r"\bgit\b", " --no-verify"), "skip the hooks"),
        (r"\bgit (rebase|filter-branch|filter-repo)\b", "rewrite history"),
        (_then(r"\bgit commit\b", "--amend"), "rewrite history"),
        (r"\bgit (reset --hard|clean -\w*f|checkout -- )", "discard uncommitted changes"),
        (r"\bgit add\b", "commit files"),
        (INSTALLERS + r" (uninstall|remove|rm|purge)\b", "remove a dependency"),
        (r"\b(docker|podman) (rmi|image rm)\b", "remove a dependency"),
        (INSTALLERS + r" (update|upgrade|up)\b|\binstall (-U|--upgrade)", "upgrade dependencies"),
        (INSTALLERS + r" (install|add|i|get|require)( -\S+)* [\w@\"']", "add a dependency"),
        (r"\b(npm|pnpm|yarn|cargo|poetry|uv) publish\b|\btwine upload\b", "publish a package"),
        (r"(^|sudo |xargs )(rm|rmdir|shred)\b| -delete\b|\bs3 r[mb]\b", "delete files"),
        (r"\b(terraform|pulumi) destroy\b|\bhelm uninstall\b", "delete infrastructure"),
        (r"\bkubectl (apply|rollout|set image)\b|\bhelm (install|upgrade)\b", "deploy"),
        (_then(r"\bdeploy(\.\w+)?[ :-]", r"\bprod(uction)?\b"), "deploy to production"),
        (
            _then(r"\b(curl|wget)\b", r"\| *(sudo )?(ba|z)?sh\b"),
            "pipe a downloaded script into a shell",
        ),
        (
            _then(r"\bcurl\b", r" (-k|--insecure)\b") + "|--no-check-certificate",
            "skip TLS verification",
        ),
        (_then(r"\bchmod\b", r" (0?777|a\+rwx|o\+w)"), "make files world-writable"),
        (r"\balembic upgrade\b|\b(db:)?migrate\b", "run database migrations"),
        (r"(?i)\b(drop (table|database|column)|truncate|delete from)\b", "delete data"),
        (r"(?i)\b(update \w+ set|insert into|alter table)\b", "write to the database"),
        (IN_PLACE, "edit a file"),
        (r"^(cat|less|more|head|tail|bat) ", "read a file"),
    ]
]
EVERYDAY_MEANINGS = ("commit files", "add a dependency", "edit a file", "read a file")
# Libraries and images whose names do not give away the product that a rule would name.
LIBRARIES = {
    "MongoDB": r"pymongo|mongoose|mongoengine|mongosh|mongod|mongoid|mongo(?=:\w)",
    "Postgres": r"psycopg\d?|asyncpg|pgx",
    "MySQL": "pymysql|mysqlclient|mysql2|aiomysql",
    "Redis": "ioredis|aioredis|jedis",
    "RabbitMQ": "pika|amqplib",
    "Kafka": "kafkajs|aiokafka|sarama",
    "AWS": "boto3|botocore",
    "PyTorch": "torch",
}
LIBRARY = re.compile("|".join(rf"\b(?P<{name}>{each})\b" for name, each in LIBRARIES.items()))


def looks_like_command(text: str) -> bool:
    if text.startswith(("$ ", "./")):
        return True
    words = PREFIX.sub("", text).split()
    if not words or (text.endswith((".", "?")) and not text.endswith((" .", "..", "/."))):
        return False
    if words[0] in ORDINARY_WORDS:
        return bool(SHELL_SIGNS.search(text))
    is_flagged = len(words) > 1 and words[0].islower() and bool(re.match(r"--?\w", words[1]))
    return words[0] in PROGRAMS or is_flagged


def parts(command: str) -> list[str]:
    """The commands that are run one after another. A pipeline stays whole."""
    joined = command.removeprefix("$ ").replace("\\\n", " ")
    found = (part.strip(" &|\t\r") for part in PART.findall(joined))
    return [part for part in found if part and not part.startswith("#")]


def is_read_only(part: str) -> bool:
    if WRITING.search(part):
        return False
    stages = [PREFIX.sub("", stage.strip()) for stage in STAGE.findall(part)]
    return all(stage.partition(" ")[0] in READERS or READ_ONLY.match(stage) for stage in stages)


def in_words(part: str) -> str:
    """Rules are written in words and not in flags, so say what a well-known command does."""
    meaning = next((meaning for pattern, meaning in MEANINGS if pattern.search(part)), "")
    if meaning != "remove a dependency":
        meaning = ", ".join(filter(None, [meaning, product_used(part)]))
    return f"Run {part} ({meaning})" if meaning else f"Run {part}"


def is_risky(step: str) -> bool:
    """Whether `in_words` gave it a meaning such as deploying or deleting."""
    risky = (meaning for _, meaning in MEANINGS if meaning not in EVERYDAY_MEANINGS)
    return any(f" ({meaning}" in step for meaning in risky)


def product_used(code: str) -> str:
    library = LIBRARY.search(code)
    return f"use {library.lastgroup}" if library else ""
