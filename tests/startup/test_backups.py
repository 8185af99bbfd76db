"""Backups, and the upgrades that rely on them."""

import io
import json
import os
import stat
import tarfile
import time
from dataclasses import replace

import pytest

from teamlore.embedded.errors import OperatorError
from teamlore.operations import archive
from tests.faults.writers import Writers, assert_each_exists_once, stored
from tests.server import Server, eventually

MANIFEST = archive.Manifest(
    version="0.1.0",
    created_at="2030-01-01 00:00:00 UTC",
    migrations=[("memory", "0001_initial")],
    secret_key="a key",
    sha256=archive.digest(io.BytesIO(b"rows" * 1000)),
)


@pytest.fixture(scope="module")
def restored(server, tmp_path_factory):
    """A backup taken under writers, and restored into a new folder that is not being served."""
    file = tmp_path_factory.mktemp("backups") / "nightly.tar"
    team = server.organisation()
    with Writers(team) as writers:
        before = dict(writers.acknowledged)
        assert server.run("backup", file).returncode == 0
    copy = Server()
    try:
        result = copy.run("restore", file)
        assert result.returncode == 0, result.stderr
        yield copy, file, team, before
    finally:
        copy.close()


@pytest.mark.slow
def test_a_backup_taken_while_serving_restores_everything(server, restored):
    copy, file, team, before = restored
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    team = replace(team, url=copy.start().url)

    assert before.items() <= stored(team).items()
    assert copy.folder.secret_key() == server.folder.secret_key()
    assert team.http.post("/api/v1/recall", json={"query": "CRATE-0"}).json()["results"]
    body = {"scope": "org", "text": "The restored team writes on."}
    assert team.http.post("/api/v1/memories", json=body).status_code == 201
    assert_each_exists_once(copy, team, stored(team))
    assert "is being served" in copy.run("restore", file).stderr


@pytest.mark.slow
def test_an_older_folder_is_backed_up_and_migrated_and_a_newer_one_refused(restored):
    copy, file, team, before = restored
    if copy.process:
        copy.stop()
    assert copy.manage("migrate", "sessions", "zero").returncode == 0
    assert "not empty" in copy.run("restore", file).stderr

    team = replace(team, url=copy.start().url)

    [safety] = copy.folder.backups.iterdir()
    assert str(safety) in copy.output
    assert ("sessions", "0001_initial") not in archive.verify(safety).migrations
    stale = safety.with_name("before-upgrade-20200101-000000.tar")
    stale.touch()
    os.utime(stale, (0, time.time() - 31 * 24 * 3600))
    eventually(lambda: not stale.exists())
    assert copy.sql("SELECT count(*) FROM django_session") == [(0,)]
    assert before.items() <= stored(team).items()

    copy.sql("INSERT INTO django_migrations VALUES (DEFAULT, 'memory', '9999_telepathy', now())")
    for command in (["web", "--port", "0"], ["worker"]):
        refused = copy.run(*command)
        assert (refused.returncode, "by a newer Teamlore" in refused.stderr) == (1, True)
    eventually(lambda: copy.logs.count("Stopping. The database was written by a newer") == 2)
    copy.stop()
    copy.launch()
    assert copy.process.wait(120) == 1
    [line] = copy.output.splitlines()
    assert "written by a newer Teamlore" in line
    assert list(copy.folder.backups.iterdir()) == [safety]


@pytest.fixture
def small_backup(tmp_path):
    archive.write(tmp_path / "small.tar", MANIFEST, io.BytesIO(b"rows" * 1000))
    assert archive.verify(tmp_path / "small.tar") == MANIFEST
    return tmp_path / "small.tar"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "not a Teamlore backup"),
        (lambda whole: b"Dear diary", "not a Teamlore backup"),
        (lambda whole: whole[:4000], "cut short"),
        (lambda whole: whole.replace(b"rows", b"cows", 1), "checksum"),
        (lambda whole: whole.replace(b'"format": 1', b'"format": 2'), "newer Teamlore"),
        (lambda whole: whole.replace(b'"migrations"', b'"mitigation"'), "not a Teamlore backup"),
    ],
)
def test_a_damaged_backup_is_refused_with_its_cause(small_backup, damage, cause):
    small_backup.write_bytes(damage(small_backup.read_bytes()))
    with pytest.raises(OperatorError, match=cause):
        archive.verify(small_backup)


def test_a_backup_is_a_plain_tar_file(small_backup):
    with tarfile.open(small_backup) as tar:
        assert tar.getnames() == ["manifest.json", "database.dump"]
        assert json.load(tar.extractfile("manifest.json"))["format"] == 1
