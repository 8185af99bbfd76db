"""Dumps and loads of small databases, on the test run's own Postgres."""

import io
import shutil
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from teamlore.embedded import account
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import archive, backups, connection
from tests.server import eventually

VECTORS = """
CREATE EXTENSION vector;
CREATE TABLE entry AS SELECT n, ARRAY[n, random(), random()]::halfvec(3) AS vector
FROM generate_series(1, 5000) n;
CREATE INDEX ON entry USING ivfflat (vector halfvec_ip_ops) WITH (lists = 100);
"""
POOLER = """
[databases]
* = host={host} port={port} user={user}
[pgbouncer]
unix_socket_dir = {folder}
pool_mode = session
auth_type = any
"""


@pytest.fixture
def use_new_database(django_db_setup, monkeypatch):
    """Each call makes an empty database the one that is backed up or restored into."""
    parameters = connection.parameters()
    monkeypatch.setattr(connection, "parameters", lambda: dict(parameters))
    postgres = parameters | {"dbname": "postgres"}
    with psycopg.connect(autocommit=True, **postgres) as admin, ExitStack() as made:

        def use(**settings):
            name = parameters["dbname"] = f"copy_{uuid.uuid4().hex}"
            admin.execute(f"CREATE DATABASE {name}")
            made.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            for setting, value in settings.items():
                admin.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
            return parameters

        yield use


def sql(query):
    with connection.direct() as database:
        cursor = database.execute(query)
        return cursor.fetchall() if cursor.description else None


def restore(file):
    backups.restore(file, archive.verify(file), DataFolder(file.parent))


@pytest.fixture
def backup(use_new_database, tmp_path):
    use_new_database()
    sql(VECTORS)
    backups.write(tmp_path / "backup.tar")
    return tmp_path / "backup.tar"


def test_a_vector_index_is_restored_where_postgres_allows_it_too_little_memory(
    backup, use_new_database
):
    use_new_database(maintenance_work_mem="1MB")
    restore(backup)
    assert sql("SELECT count(*) FROM entry") == [(5000,)]
    assert sql("SELECT indexname FROM pg_indexes WHERE tablename = 'entry'") == [
        ("entry_vector_idx",)
    ]
    with pytest.raises(psycopg.Error, match="memory required"):
        sql("REINDEX TABLE entry")


def test_a_load_that_fails_at_either_end_leaves_nothing(backup, use_new_database):
    use_new_database()
    sql("CREATE VIEW entry_vector_idx AS SELECT 1")
    with pytest.raises(OperatorError, match="already exists"):
        restore(backup)
    assert sql("SELECT to_regclass('entry')") == [(None,)]

    with archive.member(backup, archive.DUMP) as dump:
        cut = io.BytesIO(dump.read()[:-5000])
    archive.write(backup, archive.Manifest("0", "", [], "key", archive.digest(cut)), cut)
    use_new_database()
    with pytest.raises(OperatorError, match="pg_restore"):
        restore(backup)
    assert sql("SELECT to_regclass('entry')") == [(None,)]


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="needs PgBouncer on the PATH")
def test_a_backup_is_made_and_restored_through_pgbouncer(use_new_database, tmp_path):
    parameters, user = use_new_database(), account.service_user()
    with TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "pooler.ini").write_text(POOLER.format(folder=folder, **parameters))
        account.make_private(Path(folder))
        # It refuses to run as root, and has to reach Postgres's socket.
        DataFolder.locate().path.chmod(0o711)
        pooler = subprocess.Popen(["pgbouncer", f"{folder}/pooler.ini"], user=user and user.pw_uid)
        try:
            eventually(Path(folder, ".s.PGSQL.6432").exists, seconds=30)
            parameters.update(host=folder, port=6432)
            sql(VECTORS)
            backups.write(tmp_path / "backup.tar")
            use_new_database(maintenance_work_mem="1MB")
            restore(tmp_path / "backup.tar")
            assert sql("SELECT count(*) FROM entry") == [(5000,)]
        finally:
            pooler.kill()
            pooler.wait()
