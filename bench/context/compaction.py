"""Are the rules and rejections of labelled conversations still there once they are compacted?"""

import argparse

from bench.capture.extract import OWN_SETS, read_items
from bench.context.team import Team
from memory.kinds import RULES

BUDGET = 400
RULES_HEADING = "## Constraints and rejections"
LATER = [
    {"role": "assistant", "content": "The function returns the sum of the rows. " * 10},
    {"role": "user", "content": "What does the next one return?"},
] * 8


def run(team: Team, arguments: argparse.Namespace) -> None:
    own = OWN_SETS / f"extract.{'development' if arguments.tuning else 'test'}.jsonl"
    kept, ruleless = [], []
    for item in read_items(arguments.labelled or own):
        spoken = [one for one in item["messages"] if one["role"] in ("user", "assistant")]
        messages = [{"role": one["role"], "content": one["content"]} for one in spoken]
        summary = team.post("/compact", {"messages": messages + LATER, "budget": BUDGET})
        # The gist is left aside, since it is the first to go when room is short.
        section = summary["messages"][0]["content"].partition(RULES_HEADING)[2].partition("\n## ")
        rules = [wanted for wanted in item["expect"] if wanted["kind"] in RULES]
        for wanted in rules:
            kept.append(all(word.lower() in section[0].lower() for word in wanted["keywords"]))
            if not kept[-1] and arguments.tuning:
                print(f"lost: {wanted} of {messages}")
        if not item["expect"]:
            ruleless.append(bool(section[0]))
    print(
        f"{sum(kept)} of {len(kept)} rules and rejections were kept as such. So was some sentence "
        f"in {sum(ruleless)} of {len(ruleless)} conversations with nothing to remember."
    )
