from django.db import connection

from permissions.statements import array, fetch

AWKWARD = ["", "NULL", 'a "quote"', "back\\slash", "{braces}, and a comma", "100%s", "it's"]


def test_any_text_stays_text(db):
    for prepare in (False, True):
        [row] = fetch("SELECT %s::text[], %s::text", [array(AWKWARD), "%s'"], prepare=prepare)
        assert row == (AWKWARD, "%s'")


def test_a_prepared_statement_is_planned_once(db):
    for number in range(3):
        fetch("SELECT 'planned once' FROM auth_permission WHERE id = %s", [number], prepare=True)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT generic_plans, custom_plans FROM pg_prepared_statements "
            "WHERE statement LIKE 'SELECT ''planned once%%'"
        )
        assert cursor.fetchall() == [(3, 0)]


def test_any_other_is_planned_for_its_values(db):
    assert "'a value'" in fetch("SELECT current_query(), %s::text", ["a value"])[0][0]
