"""Stored memories get the entities that their texts name, and stops are counted from traces."""

import json
import zlib

from django.db import migrations

from memory.text.entities import entity_keys
from memory.text.names import LONGEST_READ, names_in

BATCH = 2_000
# A reader's entities were found, unless somebody has changed them since.
MARK_GIVEN = """
    UPDATE memory_memory AS memory SET entities_given = true
    WHERE entities <> '{}' AND NOT (provenance ? 'extractor' AND EXISTS (
        SELECT FROM memory_revision WHERE memory_id = memory.id AND version = 1
        AND snapshot->'entities' = to_jsonb(memory.entities)
    ))
"""
COUNT_STOPS = """
    INSERT INTO memory_effectcount (scope_id, memory_id, effect, day, count)
    SELECT rule.scope_id, rule.id, 'stopped', (trace.created_at AT TIME ZONE 'UTC')::date, count(*)
    FROM memory_trace AS trace JOIN memory_memory AS rule ON rule.id::text = served->0->>'id'
    WHERE call = 'check' AND verdict = 'blocked' GROUP BY 1, 2, 4
"""
WITHOUT_ENTITIES = """
    SELECT id, left(text, %s), relation::text FROM memory_memory
    WHERE id > %s AND entities = '{}' AND status <> 'erased' AND NOT verbatim
    AND kind NOT IN ('episode', 'summary') AND NOT provenance ? 'form'
    ORDER BY id LIMIT %s
"""
# The keyword index finds an entity's memories by a term of its own.
STORE = """
    WITH found AS (
        SELECT * FROM jsonb_to_recordset(%s::jsonb)
        AS found (id uuid, names text[], keys text[], codes text[])
    ), named AS (
        UPDATE memory_memory SET entities = names, entity_keys = keys
        FROM found WHERE found.id = memory_memory.id
    )
    UPDATE memory_indexentry SET terms = terms || array_to_tsvector(codes)
    FROM found WHERE record_id = found.id AND part = 0
"""


def find_entities(apps, schema_editor):
    after = "0" * 32
    with schema_editor.connection.cursor() as cursor:
        while True:
            cursor.execute(WITHOUT_ENTITIES, [LONGEST_READ, after, BATCH])
            if not (rows := cursor.fetchall()):
                return
            after, found = rows[-1][0], []
            for key, text, relation in rows:
                if names := names_in(text):
                    keys = entity_keys(names, json.loads(relation or "null"))
                    codes = [f"{zlib.crc32(f'entity {each}'.encode()):x}" for each in keys]
                    found.append({"id": str(key), "names": names, "keys": keys, "codes": codes})
            cursor.execute(STORE, [json.dumps(found)])


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0021_briefings"),
    ]

    operations = [
        migrations.RunSQL([MARK_GIVEN, COUNT_STOPS], migrations.RunSQL.noop),
        migrations.RunPython(find_entities, migrations.RunPython.noop),
    ]
