"""The Node client, installed from its tarball. Its own tests are in typescript/test."""

import json
import random
import re

import pytest

from teamlore_client.text import without_private
from tests.integrations.programs import environment, run
from tests.server import CHECKOUT

pytestmark = pytest.mark.slow


@pytest.fixture
def node(node_project, organisation, ada, tmp_path):
    env = environment(tmp_path, organisation.url, organisation.token)
    return lambda *words, **options: run("node", *words, cwd=node_project, env=env, **options)


@pytest.mark.parametrize("name", ["calls", "retries", "settings", "watch"])
def test_the_clients_own_tests(node, name):
    report = node("--test-reporter=tap", f"{name}.test.js")
    assert re.search(r"^# pass [1-9]", report, re.M)


def test_the_examples(node):
    output = node("typescript.js")
    for expected in ("blocked We need joins.", "memory.created", "1 person:ada", "Runbook", "409"):
        assert expected in output


def test_the_page_lists_every_method(node):
    table = (CHECKOUT / "docs/typescript.md").read_text().partition("## All methods")[2]
    script = """
        import { Teamlore } from "teamlore-client";
        console.log(Object.getOwnPropertyNames(Teamlore.prototype).join(" "));
    """
    methods = set(node("--input-type=module", input=script).split()) - {"constructor"}
    assert set(re.findall(r"`(\w+)`", table)) == methods


def test_private_text_is_removed_as_in_python(node):
    pieces = ["<private>", "</private>", "<PRIVATE why>", "</Private >", "`", "<", "é😀", " ", "\n"]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(3000)]
    script = f"""
        import {{ withoutPrivate }} from "./node_modules/teamlore-client/dist/private-text.js";
        console.log(JSON.stringify({json.dumps(texts)}.map(withoutPrivate)));
    """
    assert json.loads(node("--input-type=module", input=script)) == [*map(without_private, texts)]
