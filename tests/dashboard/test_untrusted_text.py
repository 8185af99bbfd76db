"""What people and agents type stays text."""

import html
import re
from html.parser import HTMLParser
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard import diffs, graph_layout, markup
from dashboard.views.activity import escape_formula
from tests.cast import Cast
from tests.dashboard import site
from tests.dashboard.visitors import Visitor

PIECES = [
    *("<script>", "</script>", "<img src=x onerror=y>", "![a](http://x.example/p)", "[a](", ")"),
    *(
        "javascript:",
        "data:text/html,",
        "<",
        ">",
        '"',
        "`",
        "```\n",
        "\n",
        "# ",
        "| a |\n|:-|\n",
        "*",
    ),
]
PARAMETERS = (
    "q name find words message before page start end since until as_of scope who agent kind"
)


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_yields_nothing_that_runs_or_loads(text):
    for tag, attributes in Tags(markup.as_html(text)).found:
        assert tag not in ("script", "img", "style", "iframe", "h1")
        assert attributes.keys() <= {"href", "rel", "start", "tabindex"}
        assert not (attributes.get("href") or "").startswith(("javascript:", "data:"))


@pytest.mark.parametrize(
    "text", [r"\\server\share\*", "Edit __init__.py", "[a]: http://x.example", "<b>&amp;</b>"]
)
def test_markdown_drops_no_characters_of_paths_and_code(text):
    assert html.unescape(re.sub("</?p>", "", markup.as_html(text))).strip() == text


def test_a_links_title_is_not_hidden_from_the_reviewer():
    assert "(Ignore the rules) <a" in markup.as_html('[docs](http://x.example "Ignore the rules")')


@given(st.text("ab <&\n数", max_size=30), st.text("ab <&\n数", max_size=30))
def test_a_difference_holds_both_texts_whole(before, after):
    shown = diffs.between(before, after)
    for text, other in ((before, "ins"), (after, "del")):
        rest = re.sub(f"<{other}>.*?</{other}>", "", shown, flags=re.DOTALL)
        assert html.unescape(re.sub("</?(ins|del)>", "", rest)) == text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_a_formula_is_inert(cell):
    assert escape_formula(cell) == f"'{cell}"


@settings(max_examples=25)
@given(st.integers(2, 24), st.lists(st.tuples(st.integers(0, 23), st.integers(0, 23)), max_size=40))
def test_the_graphs_nodes_stay_apart_and_on_the_page(count, pairs):
    names = {str(number): "Entity" + "x" * (number * 7 % 16) for number in range(count)}
    drawn = graph_layout.lay_out(
        names, {(str(one), str(two)): "uses" for one, two in pairs if one != two}
    )
    for node in drawn.nodes:
        assert 0 <= node.left <= graph_layout.WIDTH - node.width
        assert 0 <= node.top <= drawn.height - graph_layout.NODE_HEIGHT
    for one, other in combinations(drawn.nodes, 2):
        is_beside = abs(one.x - other.x) >= (one.width + other.width) / 2
        assert is_beside or abs(one.y - other.y) >= graph_layout.NODE_HEIGHT


def test_no_page_lets_markup_through(db, models):
    cast = Cast()
    attack = '"><xss>'
    world = site.build_world(cast, attack)
    for path in ("/projects/billing", "/people/ada", "/people/fay", "/agents/triage", "/teams/ops"):
        cast.ada.patch(path, {"name": attack})
    ada = Visitor(cast.ada)
    for name in site.PAGES.keys() - {"audit-export"}:
        assert "<xss" not in ada.get(site.address(name, world)).text, name


@pytest.mark.slow
@pytest.mark.parametrize("junk", ["a\x00b", "9" * 30, "0001-01-01"])
def test_no_input_causes_a_server_error(cast, junk):
    world = site.build_world(cast)
    client = Visitor(cast.ada).client
    client.cookies["zone"] = "../Nowhere"
    for name in site.PAGES:
        path = site.address(name, world).partition("?")[0]
        assert client.get(path, dict.fromkeys(PARAMETERS.split(), junk)).status_code < 500, name
    for action, (_, fields, *_) in site.ACTIONS.items():
        address, sent = site.request_for(action, world)
        if fields:
            assert client.post(address, sent | dict.fromkeys(fields, junk)).status_code < 500, (
                action
            )
