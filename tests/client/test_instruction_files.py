"""What the readers make of instruction files and agents' memory files. Nothing is sent."""

from pathlib import Path

import pytest

from tests.client.samples import Reading, save


def read(text, name="CLAUDE.md"):
    return [(memory.kind, memory.text) for memory in Reading(save(name, text)).items]


def rules(text, name="CLAUDE.md"):
    return [words for kind, words in read(text, name) if kind == "constraint"]


@pytest.mark.parametrize("name", ["CLAUDE.md", "MEMORY.md"])
@pytest.mark.parametrize(
    "opening",
    [
        "## Don'ts",
        "## DON’T",
        "### ❌ Never do these",
        "## 4. What NOT to do",
        "## Things the agent should avoid",
        "## Forbidden actions",
        "## Anti-patterns (never do these)",
        "**Never:**",
        "You MUST NOT:",
        "Do not do any of the following:",
        "<forbidden_actions>",
    ],
)
def test_an_item_under_a_prohibition_says_so_once(opening, name):
    items = "- Keep passwords in cookies\n- Never retry a payment\n- Don't mock the clock\n"
    assert rules(f"# Project\n\n{opening}\n{items}", name) == [
        "Do not keep passwords in cookies",
        "Never retry a payment",
        "Don't mock the clock",
    ]


@pytest.mark.parametrize(
    "opening",
    [
        "## Do's and Don'ts",
        "## Rules (never break these)",
        "## Non-negotiable",
        "## Mocks are forbidden",
        "Don't forget:",
        "To avoid common mistakes:",
        "## Don'ts\n- Guess\n\nInstead:",
        "## Don'ts\n### Exceptions",
        "## Don'ts\n### ✅ Testing",
        "## What not to do\n### Don't add demos",
    ],
)
def test_a_negative_word_nearby_does_not_make_a_prohibition(opening):
    last = rules(f"{opening}\n- Use the real database\n")[-1]
    assert last.endswith("Use the real database")
    assert "allowed" not in last


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Never\n### Schema\n- Drop a column", ["Schema: Do not drop a column"]),
        ("Never:\n\n**Git**\n- Rebase main", ["Git: Do not rebase main"]),
        ("Never commit:\n- Dumps\n- `.env`", ["Never commit: Dumps", "Never commit: `.env`"]),
        ("In views, never:\n- Write SQL", ["In views: Do not write SQL"]),
        ("- Don't\n  - Skip the hooks\n- Use tabs", ["Do not skip the hooks", "Use tabs"]),
        ("- DON'T:\n- Use spaces\n- DO:\n- Use tabs", ["Do not use spaces", "Use tabs"]),
        ("Don't:\nUse spaces\nDo:\nUse tabs", ["Do not use spaces", "Use tabs"]),
        ("✅ Use tabs\n❌ Use spaces", ["Use tabs", "Do not use spaces"]),
        ("- ❌ Don't guess\n- 🚫 Editing by hand", ["Don't guess", "Avoid editing by hand"]),
        ("- BANNED: `yarn add`", ["Do not use `yarn add`"]),
        ("## Avoid\n- Global state", ["Avoid: Global state"]),
        ("## Don't\n- Use var\n  - Use let", ["Do not use var", "Do not use var. Use let"]),
        ("## Don't\n- Always ask first", ["Always ask first"]),
        ("## Don't\n- Use tabs, not spaces", ["Use tabs, not spaces"]),
        ("## ❌ DON'T: Use eval", ["Do not use eval"]),
        ("## Ask first\n- Add a package", ["Ask first: Add a package"]),
        ("## Pitfalls\n- Run `gen` after a merge", ["Pitfalls: Run `gen` after a merge"]),
        ("|Don't|Do|\n|-|-|\n|`print`|`log`|", ["Do not use `print`. Use `log`"]),
        ("|✅|❌|\n|-|-|\n|Use UTC|Use local time|", ["Do not use local time. Use UTC"]),
        ("|Use|Instead of|\n|-|-|\n|`rg`|`grep`|", ["Do not use `grep`. Use `rg`"]),
        ("- Use ~~npm~~ pnpm\n- ~~Always squash~~ (ended in June)", ["Use pnpm"]),
        ("## ~~Releases~~\n- Never ship at night", []),
        ("## Old rules\n- Never ship at night", []),
        ("## Style\nBad:\n- Fix stuff\n\nGood:\n- Add the login page", []),
        ("Before a push, run:\n```sh\nmake lint\n```", ["Before a push, run: `make lint`"]),
        ("It is a shop. Never cache prices. They change.", ["Never cache prices. They change."]),
        ("## Before committing\n- [ ] Tests pass", ["Before committing: Tests pass"]),
    ],
)
def test_a_rule_stands_alone_and_keeps_its_meaning(text, expected):
    assert rules(text) == expected


def test_a_sections_descriptions_are_one_fact():
    text = "## Layout\n- `api/` - the server\n- `web/` - the pages\n## Commands\n- Run it: `make`"
    assert read(text) == [
        ("fact", "Layout: `api/` - the server\n`web/` - the pages"),
        ("fact", "Commands: Run it: `make`"),
    ]


def test_example_code_goes_with_its_rule_and_a_bad_one_is_marked():
    text = "- Use the logger\n\nWrong:\n```\nprint(1)\n```\nRight:\n```\nlog(1)\n```\n"
    (rule,) = Reading(save("AGENTS.md", text)).items
    assert rule.fields["body"] == (
        "Bad example, do not imitate:\n```\nprint(1)\n```\n\nExample:\n```\nlog(1)\n```"
    )


def test_a_long_rule_is_split_so_that_check_can_block_on_each_part():
    sentences = [f"Never write to the table number {number} from a request." for number in range(9)]
    assert rules("- " + " ".join(sentences)) == sentences


def test_a_memory_bank_tracks_work_under_its_outer_headings():
    text = "## Shipped\n- ✅ Search\n## Left to build\n### Team\n- Invitations\n- [ ] Roles\n"
    assert read(text, "memory-bank/progress.md") == [
        ("fact", "Shipped: ✅ Search"),
        ("plan", "Left to build: Team: Invitations"),
        ("task", "Left to build: Team: Roles"),
    ]


@pytest.mark.parametrize(
    ("name", "front_matter", "globs"),
    [
        ("AGENTS.md", "", []),
        ("apps/[id]/AGENTS.md", "", ["apps/\\[id\\]/**"]),
        (".cursor/rules/a.mdc", "globs: *.{ts,tsx}, lib/**", ["*.{ts,tsx}", "lib/**"]),
        (".cursor/rules/a.mdc", "globs: ['a/**', 'b/**']", ["a/**", "b/**"]),
        (".cursor/rules/a.mdc", "globs: a/**\nalwaysApply: true", []),
        ("web/.cursor/rules/a.mdc", "globs: *.css", ["web/**/*.css"]),
        (".github/instructions/a.instructions.md", 'applyTo: "spec/**"', ["spec/**"]),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', []),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: db/**", ["db/**"]),
        (".clinerules/a.md", "paths:\n  - ui/**", ["ui/**"]),
    ],
)
def test_a_rule_applies_where_its_file_says(name, front_matter, globs):
    opening = f"---\n{front_matter}\n---\n" if front_matter else ""
    reading = Reading(save(name, f"{opening}- Never sleep\n"))
    assert ([rule.fields["paths"] for rule in reading.items], reading.problems) == ([globs], [])


def test_each_file_names_the_tools_that_load_it():
    for name in ("AGENTS.md", "api/AGENTS.md", "api/GEMINI.md", ".cursor/rules/manual.mdc"):
        save(name, "- Never sleep\n")
    save("CLAUDE.md", "@AGENTS.md\n")
    loaded = {str(f.path.relative_to(Path.cwd())): f.loaded_by for f in Reading(Path()).files}
    assert loaded == {
        "AGENTS.md": ["claude-code", "codex", "copilot", "cursor", "opencode"],
        "CLAUDE.md": ["claude-code"],
        "api/AGENTS.md": ["cursor"],
        "api/GEMINI.md": ["gemini"],
        ".cursor/rules/manual.mdc": [],
    }


def test_a_note_keeps_its_title_and_outer_headings():
    text = "# Lisbon office\n## Not yet built\n### Garage\n- Ten chargers\n"
    assert read(text, "memory/lisbon.md") == [
        ("plan", "Lisbon office: Not yet built: Garage: Ten chargers")
    ]


def test_a_note_with_no_title_is_about_what_its_file_is_named():
    text = "<% tp.date.now() %>\n\n- Has 12 nodes\n"
    assert read(text, "memory/test-cluster.md") == [("fact", "test cluster: Has 12 nodes")]
    assert read(text, "MEMORY.md") == [("fact", "Has 12 nodes")]


def test_a_struck_note_is_not_in_force():
    assert read("## Rules\n- ~~Always squash~~ since lifted\n", "MEMORY.md") == []


def test_obsidians_embeds_queries_and_comments_are_not_memories():
    text = "![[Week.base]]\n\n%% to self %%\n\n> [!note]\n> Fed the cat\n\n```tasks\nnot done\n```"
    assert read(text, "2026-01-05.md") == [("episode", "Fed the cat")]


def test_each_rule_names_its_own_line():
    text = "---\na: b\n---\n<!-- one\ntwo -->\nNever:\n- Guess ids\n- Skip hooks\n"
    assert [rule.line for rule in Reading(save("AGENTS.md", text)).items] == [7, 8]
