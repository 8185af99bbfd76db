import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorecore import limits
from memory.write.redaction import redact
from tests.cast import BILLING
from tests.database import stored_anywhere

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq7" * 12
PEM = "-----{} OPENSSH PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Use ", "sk-" + RANDOM, " for now"),
        ("(", "sk-ant-api03-" + RANDOM + "-x_y", ")"),
        ("キーは", "ghp_" + RANDOM, "です"),
        ("", "AKIA" + "Q7" * 8, "."),
        ("", "xoxb-12345-" + RANDOM, ""),
        ("", "sk_live_" + RANDOM, ""),
        ("", "tl_" + "a1B" * 14 + "c", ""),
        ("", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", ""),
        ("postgres://app:", "hunter2", "@db.internal:5432/app"),
        ("redis://:", "p@ss/w0rd", "@cache"),
        ("https://me:", "1234", "@example.com/"),
        ("AWS_SECRET_ACCESS_KEY=", RANDOM + "/+x", "\n"),
        ('{"api_key": "', RANDOM, '"}'),
        ("Authorization: Bearer ", RANDOM, ""),
        ("Key:\n", f"{PEM.format('BEGIN')}\n{RANDOM}\nab==\n{PEM.format('END')}", "\nThanks"),
        ("", f"{PEM.format('BEGIN')}\n{RANDOM}\n{RANDOM}", " and it was cut off"),
    ],
)
def test_a_secret_goes_and_the_rest_stays(before, secret, after):
    assert redact(before + secret + after) == f"{before}[redacted]{after}"


# The part in «» is what goes, and {} is a random value.
NAMED = """
export DB_PASS=«{}»
DBPASS=«{}» SMTP_PWD='«{}»' ADMIN_PW="«{}»" ./start
PGPASSWORD=«hunter2» psql; POSTGRES_PASSWORD=«opensesame»
DB_PASSWORD_PROD=«Tr0ub4dor&3!»
GPG_PASSPHRASE="«correct horse battery staple»"
STRIPE_KEY=«{}» and DD_APP_KEY=«0123456789abcdef0123456789abcdef»
SECRET_KEY_BASE=«{}» JWT_SECRET=«notverysecret»
SECRET_KEY = '«k#9(z!x@2m$q^7w&v*4e»'
encryption_key:    «{}»
REGISTRY_CREDENTIALS=«deploy:{}»
$env:DB_PASS = "«{}»"
os.environ["DB_PASS"] = "«{}»"
define('DB_PASSWORD', '«{}»');
connect(user="app", password="«s3cr3t!»", dbPass="«Summer2024»")
'passwd' => '«{}»', pass: «{}»
{"auth": "«{}»", "body": "{\\"password\\": \\"«p4ssw0rd»\\"}"}
Server=db;Uid=app;Pwd=«Wint3r!x»;Encrypt=true
https://host/a?key=«{}»&sig=«{}%3D»&page=2
<password>«Wint3r!x»</password>
**Password:** `«Wint3r!x»`
ENV DB_PASS «{}»
deploy --password «Wint3r!x» --api-token «{}» --verbose
machine example.com login ada password «{}»
The password for the staging database is «{}».
mysql -h db -u root -p«Wint3r!x» shop
curl -s -u ada:«Wint3r!x» https://example.com
sshpass -p '«Wint3r!x»' ssh host; redis-cli -h cache -a «Wint3r!x»
docker login -u ada -p «Wint3r!x»
CREATE USER app WITH PASSWORD '«opensesame»'; ALTER USER b IDENTIFIED BY '«opensesame»';
Cookie: theme=dark; sessionid=«{}»
""".strip().splitlines()
ORDINARY = """
PWD=/home/ada/app2 OLDPWD=/srv/v2 DB_PASS=$DB_PASS2 API_TOKEN=${CI_TOKEN} PASSWORD=<yours>
DB_PASSWORD_FILE=/run/secrets/db1 TOKEN_URL=https://example.com/oauth2/token PASSWORD=changeme
bypass=cache2024 compass=north45 FIRST_PASS=lexer2x monkey=Vq7mZ2xLp9RtK4wE
Second pass: 9fceb02d0ae598e95dc970b74767f19372d61af8. Tests pass: 1204/1204
cache_key=9fceb02d0ae598e95dc970b74767f193 PUBLIC_KEY=Vq7mZ2xLp9RtK4wE
key: 123e4567-e89b-12d3-a456-426614174000, Idempotency-Key: 9fceb02d0ae598e95dc9
password = request.form["password"]; password=get_password(); password=settings.DB_PASSWORD
def login(password: SecretStr, secret: Optional[str], password2: str): password = new_password1
def sign(private_key: Ed25519PrivateKey, passphrase: Union[str, None]): pw = f"layer.{at}.pw1"
_SECRET = frozenset({
"password": "Enter your password", "secret": "required", password: argon2id
Forgot password: PROJ-1234. Password: required. The password is rotated on 2024-01-15.
The token is 9fceb02d0ae598e95dc970b74767f19372d61af8's parent. The secret is teamwork.
auth: oauth2-proxy, max_tokens=4096, credentials: service-account2.json, key=lambda row: row.id
mysql -u root -p shop; mkdir -p build/out; docker run -p 8080:80 app; curl -u ada:$TOKEN host
mysql --port=3306 --protocol=tcp; use --password-stdin, or the --password option
""".strip().splitlines()


@pytest.mark.parametrize("marked", [*NAMED, "- name: DB_PASS\n  value: «Wint3r!x»"])
def test_a_secret_is_known_by_the_name_or_option_before_it(marked):
    text = re.sub("[«»]", "", marked).replace("{}", "Hn4xW8bQz2Lk7RvT")
    assert redact(text) == re.sub("«[^»]*»", "[redacted]", marked)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed PROJ-1234",
        "The risk-assessment-for-the-whole-quarter is in sk-learn-compatible-estimators",
        "https://example.com:8443/users/@ada and git@example.com:acme/app.git",
        "postgres://app:${PASSWORD}@db and API_KEY=$API_KEY",
        "token = get_access_token_v2_for(user)",
        "The password must have 12 characters",
        "-----BEGIN PUBLIC KEY-----",
        *ORDINARY,
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text


@given(st.lists(st.sampled_from(["://", "a:", "@", "h", "sk-", RANDOM, " ", "token=", "\x00"])))
def test_redacting_twice_changes_nothing_more(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once


def test_no_door_stores_a_secret(cast):
    secret = "ghp_" + RANDOM
    fields = {"reason": secret, "body": secret, "tags": [secret], "metadata": {"deep": [secret]}}
    memory = cast.ada.remember(f"The key is {secret}", **fields)
    assert memory["text"] == "The key is [redacted]"
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": f"Now {secret}"})
    cast.ada.say("chat", {"role": "tool", "name": secret, "content": secret})
    cast.ada.post("/documents", {"scope": BILLING, "title": secret, "text": secret})
    assert stored_anywhere(RANDOM) == []


def test_text_that_redaction_takes_past_its_limit_is_refused(cast, monkeypatch):
    text = "postgres://app:x7@db/shop"
    assert len(redact(text)) > len(text)
    monkeypatch.setattr(limits, "MESSAGE", len(text))
    monkeypatch.setattr(limits, "DOCUMENT", len(text))
    cast.ada.say("chat", text, status=413)
    cast.ada.post("/documents", {"scope": "org", "title": "Access", "text": text}, status=413)
