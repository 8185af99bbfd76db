from django.db import connection

from lorecore.statements import array, columns, fetch, instance
from memory.models import Memory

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


def test_an_instance_from_a_row_is_as_the_orm_would_give_it(cast):
    stored = Memory.objects.get(id=cast.ada.remember("We ship", metadata={"a": 1})["id"])
    [row] = fetch(f"SELECT {columns(Memory, 'memory')} FROM memory_memory AS memory")
    found = instance(Memory, row)
    assert vars(found) | {"_state": None} == vars(stored) | {"_state": None}
    found.save()
    assert Memory.objects.count() == 1
