import json
import re
import signal
import socket
import subprocess

import httpx
import psycopg
import pytest

from teamlore.embedded import postgres
from teamlore.embedded.watchdog import is_alive
from tests.faults.writers import Writers, assert_each_exists_once
from tests.server import CHECKOUT, TEAMLORE, Organisation, Server, clean_environment, eventually


def refusal(*arguments, **variables):
    result = subprocess.run(
        [*TEAMLORE, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=CHECKOUT,
        env=clean_environment(**variables),
        check=False,
    )
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


@pytest.mark.slow
def test_every_way_of_stopping_leaves_no_process_and_keeps_the_data():
    with Server() as server:
        [first_run] = re.findall(r"works once\):\n +(\S+)", server.output)
        assert httpx.get(first_run, timeout=120, trust_env=False).status_code == 200
        team = server.organisation()
        key = server.folder.secret_key()
        with Writers(team) as writers:
            for stop_signal, status in ((signal.SIGINT, 0), (signal.SIGKILL, -9)):
                family = server.family()
                assert server.stop(stop_signal) == status
                if status == 0:
                    assert not any(map(is_alive, family))
                    assert "Traceback" not in server.output
                # At once: the start has to wait for what a killed launcher left to stop.
                server.start()
                assert not any(map(is_alive, family))
                writers.make_progress()
        assert_each_exists_once(server, team, writers.acknowledged)
        assert server.folder.secret_key() == key
        assert "works once" not in server.output

        family = server.family()
        assert server.stop(signal.SIGTERM) == 0
        assert not any(map(is_alive, family))


@pytest.mark.slow
def test_a_first_start_that_is_killed_does_not_spoil_the_folder_for_setup():
    server = Server()
    try:
        server.launch()
        eventually((server.data_dir / "postgres.new" / "PG_VERSION").exists)
        family = server.family()
        server.stop(signal.SIGKILL)
        eventually(lambda: not any(map(is_alive, family)))

        made = server.run(
            "setup", "--org=acme", "--username=ada", "--email=a@acme.example", "--json"
        )

        assert set(json.loads(made.stdout)) == {"org", "username", "token", "login_url"}
        assert not (server.folder.postgres / "postmaster.pid").exists()
        team = Organisation(url=server.start().url, **json.loads(made.stdout))
        assert team.http.get("/api/v1/me").json()["principal"] == "person:ada"
    finally:
        server.close()


def test_a_busy_port_is_explained_in_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        port = occupant.getsockname()[1]
        line = refusal("serve", "--port", port, "--data-dir", tmp_path)
    assert line.startswith(f"Port {port} is already in use")


def test_a_data_folder_in_use_is_explained_in_one_line(server):
    line = refusal("serve", "--port", 0, "--data-dir", server.data_dir)
    assert "already in use" in line
    assert server.url in line
    assert httpx.get(f"{server.url}/readyz", timeout=120, trust_env=False).status_code == 200


@pytest.mark.parametrize("command", [["serve"], ["backup", "unused.tar"], ["doctor"]])
def test_a_file_given_as_the_data_folder_is_explained_in_one_line(tmp_path, command):
    (tmp_path / "notes").write_text("")
    line = refusal(*command, "--data-dir", tmp_path / "notes")
    assert line.startswith(f"Cannot use {tmp_path / 'notes'}")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("DATABASE_URL", "postgresql:///absent?host={folder}", "Cannot use the database"),
        ("DATABASE_URL", "sqlite:///{folder}/other.db", "DATABASE_URL must"),
        ("REDIS_URL", "localhost", "REDIS_URL must"),
        ("TEAMLORE_PUBLIC_URL", "lore.example.com", "TEAMLORE_PUBLIC_URL must"),
    ],
)
def test_a_wrong_setting_is_explained_in_one_line(server, tmp_path, name, value, cause):
    variables = {"DATABASE_URL": server.database_url, "REDIS_URL": server.redis_url}
    variables[name] = value.format(folder=tmp_path)
    assert cause in refusal("serve", "--port", 0, "--data-dir", tmp_path, **variables)


@pytest.mark.parametrize("command", ["beat", "worker"])
def test_a_lone_process_explains_a_wrong_setting_in_one_line(tmp_path, command):
    line = refusal(command, "--data-dir", tmp_path, TEAMLORE_LOG_LEVEL="chatty")
    assert "TEAMLORE_LOG_LEVEL must" in line


def migrate_own_database(server, name, statements, *, role=postgres.NAME):
    server.sql(f"CREATE DATABASE {name}")
    url = postgres.url(server.folder, database=name)
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(statements)
    url = url.replace(f"//{postgres.NAME}@", f"//{role}@")
    result = server.run("migrate", environment=server.environment | {"DATABASE_URL": url})
    assert result.returncode == 1
    return result.stderr.splitlines()


def test_another_projects_database_is_left_alone(server):
    theirs = "CREATE TABLE django_migrations AS SELECT 'shop' AS app, '0001_initial' AS name"
    [line] = migrate_own_database(server, "shop", theirs)
    assert "another Django project, with the app shop" in line


def test_a_role_that_may_not_create_tables_is_explained_in_one_line(server):
    set_up = "CREATE EXTENSION vector; CREATE ROLE guest LOGIN"
    assert migrate_own_database(server, "borrowed", set_up, role="guest") == [
        "Creating the database",
        "Cannot use the database: permission denied for schema public",
    ]


def test_setup_and_token_work_while_serving_and_print_json_alone(server):
    person = ["--org", "lighthouse", "--username", "ada"]
    made = json.loads(server.run("setup", *person, "--email", "ada@sea.example", "--json").stdout)
    issued = json.loads(server.run("token", *person, "--json").stdout)

    assert set(issued) == {"org", "username", "token", "login_url"}
    assert made["token"] != issued["token"]
    for each in (made, issued):
        team = Organisation(server.url, "lighthouse", "ada", each["token"], each["login_url"])
        assert team.http.get("/api/v1/me").json()["principal"] == "person:ada"
        assert each["login_url"].startswith(f"{server.url}/")
        assert "sessionid" in httpx.get(each["login_url"], timeout=120, trust_env=False).cookies
        assert "sessionid" not in httpx.get(each["login_url"], timeout=120, trust_env=False).cookies
    again = ["setup", *person, "--email", "ada@sea.example", "--json"]
    assert "lighthouse" in refusal(*again, "--data-dir", server.data_dir)


@pytest.mark.parametrize(
    "command", [["token", "--org=acme", "--username=ada"], ["backup", "unused.tar"], ["doctor"]]
)
def test_a_mistyped_data_folder_is_not_created(tmp_path, command):
    assert "no Teamlore data" in refusal(*command, "--data-dir", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
