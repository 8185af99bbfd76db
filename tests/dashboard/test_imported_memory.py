"""The page of an imported memory says which file and line it is from."""

from tests.dashboard.visitors import Visitor
from tests.write.test_files import DOCKER, TABS, send, stored

FILE = "https://forge.example/acme/shop/blob/HEAD/AGENTS.md"


def test_it_links_to_its_line_and_says_when_that_is_gone(cast):
    send(cast.ada, TABS, DOCKER, url=FILE)
    page = f"/memories/{stored(cast.ada)[DOCKER]['id']}"
    link = f'<a href="{FILE}#L2" rel="noreferrer">AGENTS.md, line 2</a>'
    assert link in Visitor(cast.dan).get(page).text

    send(cast.ada, TABS, url=FILE)

    assert "Was in AGENTS.md, line 2" in Visitor(cast.dan).read(page)


def test_a_file_with_no_address_is_named_as_text(cast):
    send(cast.ada, DOCKER, path="<b>/AGENTS.md")
    page = Visitor(cast.dan).get(f"/memories/{stored(cast.ada)[DOCKER]['id']}")
    assert "<dd>&lt;b&gt;/AGENTS.md, line 1</dd>" in page.text
