"""Teamlore as users get it. These tests install from the package registry."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import httpx
import pytest

from teamlore.embedded import binaries
from tests.server import CHECKOUT, Server, clean_environment

pytestmark = pytest.mark.slow
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, cwd=None, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, uncommitted changes included."""
    copy = tmp_path_factory.mktemp("clone") / "team lore"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    author = ["-c", "user.name=Ada", "-c", "user.email=ada@acme.example"]
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "All", cwd=copy)
    return copy


def test_installed_from_git_it_serves_the_demo_and_its_pages_and_equals_the_wheel(clone, tmp_path):
    venv = tmp_path / "venv"
    run(*UV, "venv", "--python", sys.executable, venv)
    run(*UV, "pip", "install", "--python", venv, f"git+{clone.as_uri()}")
    # The OpenAI Agents SDK's users have such a folder, and it must not be taken for ours.
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents" / "__init__.py").write_text("raise SystemExit('the wrong package')")

    with (
        Server("--demo", command=[venv / "bin" / "teamlore"], cwd=tmp_path) as server,
        httpx.Client(
            base_url=server.url, follow_redirects=True, timeout=120, trust_env=False
        ) as browser,
    ):
        link = re.search(r"demo team.*\n +(\S+)", server.output)[1]
        page = browser.get(link).raise_for_status()
        assert "sessionid" in browser.cookies
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert assets
        for asset in assets:
            assert browser.get(asset).status_code == 200

    run(*UV, "build", "--wheel", "--out-dir", tmp_path / "dist", clone)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    [installed] = venv.glob("lib/*/site-packages")
    with zipfile.ZipFile(wheel) as contents:
        packed = [name for name in contents.namelist() if ".dist-info/" not in name]
        assert all(contents.read(name) == (installed / name).read_bytes() for name in packed)
    packages = {name.partition("/")[0] for name in packed}
    assert set(packed) == set(run("git", "ls-files", *packages, cwd=clone).splitlines())


def test_run_needs_only_python_and_installs_once(clone, tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("cat", "cksum", "dirname", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    options = {"cwd": tmp_path, "env": clean_environment(PATH=str(tools))}

    assert run(clone / "run", "--version", **options).startswith("teamlore 0.")

    assert (clone / ".uv" / "bin" / "uv").exists()
    again = subprocess.run([clone / "run", "--version"], capture_output=True, check=True, **options)
    assert again.stderr == b""


def python_for(user):
    """One that can import this environment's packages, and that `user` may run."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        check = [python, "-c", "import psycopg, teamlore"]
        paths = {"PYTHONPATH": f"{CHECKOUT}:{sysconfig.get_path('purelib')}"}
        try:
            subprocess.run(check, user=user.pw_uid, env=paths, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python, paths
    return pytest.skip("an ordinary user cannot read this checkout or its Python")


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs without root")
def test_an_ordinary_user_needs_no_flags():
    user = pwd.getpwnam("nobody")
    python, paths = python_for(user)
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, user.pw_uid, user.pw_gid)
        cache = {"TEAMLORE_CACHE_DIR": str(binaries.installation_path().parent)}
        output = run(
            *(python, "-m", "teamlore", "setup"),
            *("--org=acme", "--username=ada", "--email=ada@acme.example"),
            cwd=home,
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=[],
            env={"HOME": home, **paths, **cache},
        )
        assert output.startswith("Created acme")
        assert (Path(home) / ".local/share/teamlore/postgres/PG_VERSION").exists()
