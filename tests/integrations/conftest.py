import json
import os
import shutil
import sys

import pytest
from filelock import FileLock

from teamlore_client import Teamlore
from tests.integrations.programs import blocks, run
from tests.server import CHECKOUT

PACKAGE = CHECKOUT / "typescript"
UV = (sys.executable, "-m", "uv", "--quiet")
COMPILER_OPTIONS = {
    "target": "ES2022",
    "lib": ["ES2023"],
    "module": "NodeNext",
    "types": ["node"],
    "strict": True,
    "skipLibCheck": True,
}


@pytest.fixture
def ada(organisation):
    """The admin's client, in a new organisation that has the project `billing`."""
    with Teamlore(organisation.url, organisation.token) as lore:
        lore.create_project("billing")
        yield lore


@pytest.fixture
def new_agent(ada):
    """Makes an agent that may write in `billing`, and returns its token."""

    def make(name):
        ada.create_agent(name)
        ada.grant(f"agent:{name}", "writer", scope="project:billing")
        return ada.create_token(agent=name)["token"]

    return make


@pytest.fixture(scope="session")
def frameworks_python(tmp_path_factory):
    """An environment of its own: the OpenAI Agents SDK and the server both own `agents`."""
    venv = tmp_path_factory.mktemp("frameworks")
    run(*UV, "venv", "--python", sys.executable, venv)
    packages = ["--constraint", "constraints.txt", "--group", "frameworks", "./client"]
    run(*UV, "pip", "install", "--python", venv, *packages, cwd=CHECKOUT)
    return venv / "bin" / "python"


@pytest.fixture(scope="session")
def node_project(tmp_path_factory, worker_id):
    """A project that installed the packed client, with the tests and examples compiled in it."""
    if not has_node():
        # Set by .ci/run, where nothing may be skipped.
        stop = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip
        stop("The TypeScript tests need Node 20 or later, and npm, on the PATH.")
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    project = shared / "node-project"
    with FileLock(shared / "node-project.lock"):
        if not (project / "ready").exists():
            project.mkdir(exist_ok=True)
            install_client(project)
            compile_programs(project)
            (project / "ready").touch()
    return project


def has_node():
    found = shutil.which("node") and shutil.which("npm")
    return found and int(run("node", "-p", "parseInt(process.versions.node)")) >= 20


def install_client(project):
    run("npm", "ci", "--prefer-offline", cwd=PACKAGE)
    run("npm", "pack", "--pack-destination", project, cwd=PACKAGE)
    (project / "package.json").write_text(json.dumps({"type": "module"}))
    run("npm", "install", "--prefer-offline", *project.glob("*.tgz"), cwd=project)
    # The examples' other packages, at their locked versions.
    for name in ("ai", "@ai-sdk/openai", "@types/node"):
        link = project / "node_modules" / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(PACKAGE / "node_modules" / name)


def compile_programs(project):
    shutil.copytree(PACKAGE / "test", project, dirs_exist_ok=True)
    for page in ("typescript", "frameworks", "teamwork"):
        preamble = 'import { step } from "./step.js";\n' if page == "teamwork" else ""
        (project / f"{page}.ts").write_text(preamble + "\n".join(blocks(f"{page}.md", "ts")))
    (project / "tsconfig.json").write_text(json.dumps({"compilerOptions": COMPILER_OPTIONS}))
    run("node", PACKAGE / "node_modules/typescript/bin/tsc", cwd=project)
