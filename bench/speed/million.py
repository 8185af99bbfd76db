"""One project's recall: alone, and then among 1,000,000 memories in 500 projects."""

import argparse

from django.db import connection, transaction
from django.db.models import Model

from bench.recall.datasets import Chat
from bench.recall.offline import Cache
from bench.speed import corpus
from bench.speed.store import Store, ask_all
from bench.speed.timing import p95_ms, spread
from memory.models import IndexEntry, Memory
from memory.search.entries import lexeme, scope_term
from permissions.models import Scope
from tests.server import Server

PROJECTS = 500
PROJECT_SIZE = 2000
# The other projects are copies of these, which share the first one's subjects and common words.
ORIGINALS = 50


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    store = Store(server)
    memories = corpus.memories(chats, ORIGINALS * PROJECT_SIZE, Cache(arguments.cache))
    questions = corpus.questions(chats)

    def measure(setting: str) -> float:
        store.come_to_rest()
        seconds, _ = ask_all(store.reader_of(store.projects[:1]), questions)
        print(f"A project of {PROJECT_SIZE:,}, {setting}: {spread(seconds)}", flush=True)
        return p95_ms(seconds)

    store.add_project(memories[:PROJECT_SIZE])
    alone = measure("alone")
    for number in range(1, PROJECTS):
        if number < ORIGINALS:
            store.add_project(memories[number * PROJECT_SIZE :][:PROJECT_SIZE])
        else:
            copy_project(store.projects[number % ORIGINALS], store.new_project())
    among = measure(f"among {Memory.objects.count():,} memories")
    print(f"p95 is {among / alone:.2f} times that of the project alone")
    seconds, _ = ask_all(store.team.http, questions, scopes=[store.projects[0].label])
    print(f"The same, for a member of all {PROJECTS} projects: {spread(seconds)}")


def copy_project(source: Scope, target: Scope) -> None:
    def renamed(column: str) -> str:
        return f"md5({column}::text || '{target.id}')::uuid"

    old_mark, new_mark = (lexeme(scope_term(scope.id)) for scope in (source, target))
    entry_changes = {
        "id": "nextval(pg_get_serial_sequence('memory_indexentry', 'id'))",
        "record_id": renamed("record_id"),
        "thread_id": renamed("thread_id"),
        "terms": f"ts_delete(terms, '{old_mark}') || '{new_mark}'::tsvector",
    }
    with transaction.atomic():
        _copy_rows(Memory, source, target, {"id": renamed("id")})
        _copy_rows(IndexEntry, source, target, entry_changes)


def _copy_rows(model: type[Model], source: Scope, target: Scope, changes: dict[str, str]) -> None:
    changes = changes | {"scope_id": f"'{target.id}'"}
    names = [field.column for field in model._meta.concrete_fields]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} WHERE scope_id = %s",
            [source.id],
        )
