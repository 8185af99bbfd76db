"""Requests generated from the OpenAPI document never cause a 500, or a reply that breaks it."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
# Most generated names would be a 404, so these lead some requests into real records.
CONFIGURATION = """
[dictionaries.scopes]
values = ["org", "project:billing"]
[dictionaries.ids]
values = ["{id}"]
[dictionaries.people]
values = ["fay"]
[parameters]
"path.username" = {{ dictionary = "people", probability = 0.8 }}
"body.scope" = {{ dictionary = "scopes", probability = 0.8 }}
"path.id" = {{ dictionary = "ids", probability = 0.5 }}
"""
# Beside the lists that name the admin, these could end the token that the run uses.
ACCOUNTS = "/tokens/|/people/"


@pytest.mark.parametrize("only_accounts", [False, True], ids=["records", "accounts"])
def test_schemathesis_finds_nothing(admin, tmp_path, only_accounts):
    if only_accounts:
        admin.post("/people", username="fay", email="fay@acme.test")
        id = admin.agent("triage", "reader").token_id
        chosen = {"--include-path-regex": ACCOUNTS}
    else:
        id = admin.remember("Audit the ledger", kind="task", entities=["Ledger"])["id"]
        # It cannot write JSON Lines. tests/portability fuzzes that route.
        # A webhook would make the server call whatever URL was generated.
        chosen = {"--exclude-path-regex": f"{ACCOUNTS}|/import|/webhooks$"}
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(id=id))
    options = {
        "--header": f"Authorization: Bearer {admin.token}",
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--phases": "fuzzing",
        "--max-examples": "12",
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        **chosen,
    }
    command = [SCHEMATHESIS, "run", f"{admin.url}/api/v1/openapi.json", "--no-shrink", "--no-color"]
    done = subprocess.run(
        [*command, *(part for option in options.items() for part in option)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    admin.get("/me")
