"""The docs agree with the files and the settings that they name."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *DOCS]
SERVER = ("teamlore", "lorecore", "permissions", "memory", "agents", "federation", "dashboard")
SERVER += ("webhooks",)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    table = (ROOT / "README.md").read_text().partition("## Docs")[2]
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in table] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_every_file_in_the_tour_exists(page):
    named = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / page).read_text())
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_setting_is_documented():
    source = "".join(file.read_text() for name in SERVER for file in (ROOT / name).rglob("*.py"))
    read = set(
        re.findall(r'(?:env\.\w+|environ\.get|setting|number)\([\s\w,]*"(TEAMLORE_\w+)"', source)
    )
    documented = set(re.findall(r"TEAMLORE_\w+", (ROOT / "docs" / "settings.md").read_text()))
    # The launcher sets this one for its children.
    assert read - documented == {"TEAMLORE_LISTEN_URL"}
