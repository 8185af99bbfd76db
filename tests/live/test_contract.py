"""Requests generated from the OpenAPI document never cause a 500, or a reply that breaks it."""

import subprocess
import sys
from pathlib import Path

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
# Most generated names would be a 404, so these lead some requests into real records.
CONFIGURATION = """
[dictionaries.scopes]
values = ["org", "project:billing"]
[dictionaries.memories]
values = ["{memory}"]
[parameters]
"body.scope" = {{ dictionary = "scopes", probability = 0.8 }}
"path.id" = {{ dictionary = "memories", probability = 0.5 }}
"""


def test_schemathesis_finds_nothing(admin, tmp_path):
    memory = admin.remember("Audit the ledger", kind="task", entities=["Ledger"])
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(memory=memory["id"]))
    options = {
        "--header": f"Authorization: Bearer {admin.token}",
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--phases": "fuzzing",
        "--max-examples": "12",
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        # The first two could end the token that the run uses, and it cannot write JSON Lines.
        "--exclude-path-regex": "/tokens/|/people/|/import",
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
