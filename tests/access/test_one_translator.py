"""Only memory/access/sql.py turns what the ORM built into SQL, and few modules may use it."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("agents", "dashboard", "federation", "lorecore", "memory", "permissions", "teamlore")
PACKAGES += ("webhooks",)
COMPILING = {"sql_with_params", "get_compiler", "as_sql", "compose_sql", "connector"}
PRIVATE = {"_state", "set_cached_value", "__new__"}


@cache
def sources():
    paths = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    return {path.relative_to(ROOT).as_posix(): path.read_text() for path in paths}


def files_using(attributes):
    return {
        name
        for name, text in sources().items()
        if any(f".{attribute}" in text for attribute in attributes)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute) and node.attr in attributes
    }


def test_one_module_compiles_querysets_and_conditions():
    assert files_using(COMPILING) == {"memory/access/sql.py"}


def test_no_module_builds_a_model_by_hand():
    assert files_using(PRIVATE) == set()


def test_only_the_gate_and_the_search_stores_put_its_output_into_sql():
    importing = ("memory.access.sql import", "from memory.access import sql")
    users = {name for name, text in sources().items() if any(each in text for each in importing)}
    assert users == {
        "memory/access/following.py",
        "memory/access/lookups.py",
        "memory/search/context_store.py",
        "memory/search/store.py",
    }
