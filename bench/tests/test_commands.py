import re
import subprocess
import sys

import pytest

from tests.server import CHECKOUT, clean_environment

PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
COMMAND = re.compile(r"python -m (bench[a-z_.]*[a-z])")
DOCUMENTED = sorted({name for page in PAGES for name in COMMAND.findall(page.read_text("utf-8"))})


@pytest.mark.slow
@pytest.mark.parametrize("module", DOCUMENTED)
def test_a_documented_benchmark_starts_in_a_fresh_interpreter(module):
    command, environment = [sys.executable, "-m", module, "--help"], clean_environment()
    shown = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True)
    assert shown.stdout.startswith("usage:"), shown.stderr
