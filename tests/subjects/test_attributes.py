"""A subject has one address, phone number, email address, name and employer. Model-labelled."""

import pytest

from memory.capture.contact import with_details
from memory.capture.types import Turn
from memory.write.reconcile.attributes import what_remains
from tests.cast import settle

HOME = "I live at 12 Oak Street, Leeds."
PHONE = "My phone number is 07700 900123."
EMAIL = "My email is ann@old.test."
REPLACING = {
    HOME: [
        "My new address is 5 Elm Road.",
        "We've moved! It's 5 Elm Rd, York now.",
        "Please send everything to Flat 2, 5 Elm Road from now on.",
        "I moved from 12 Oak Street to 14 Oak Street.",
        "Ship to 800 N. Lake Shore Dr instead of 12 Oak St.",
        "I don't live at 12 Oak Street any more.",
        "i moved to york last week",
        "My wife and I have relocated to Porto.",
        "The customer's address is Hauptstraße 5, Berlin.",
        "Could you update my address to 9 rue de la Paix?",
        "Lives in Denver",
        "I have moved to 9 Second Street.",
        "I don't live in Leeds any more.",
        "Actually it's 21 Oak Street, not 12.",
        "Change of address - 3 Cherry Orchard",
    ],
    "User lives in Leeds": ["I live in York.", "Home is 5 Elm Road, York.", "I'm based in Oslo."],
    PHONE: ["Call me on +44 7700 900456.", "I lost my phone, so use (555) 010-4477 now."],
    EMAIL: ["Write to ann@new.test, not ann@old.test.", "You can reach me at a.b@new.test"],
    "My name is Ann Lee.": ["I changed my name to Ann Park.", "I go by Sam now."],
    "I work at Acme.": ["I started a new job at Globex.", "She works as a nurse for Mercy Health."],
}
APART = {
    HOME: [
        "My sister lives at 5 Elm Road.",
        "My mum has moved. Her address is 5 Elm Road.",
        "My billing address is 5 Elm Road.",
        "I work at 5 Elm Road.",
        "It's a gift. Send it to 5 Elm Road.",
        "I used to live at 5 Elm Road.",
        "I might move to 5 Elm Road.",
        "The parcel was left at 14 Oak Street.",
        "Is your shop still at 5 Elm Road?",
        "My address is 12 Oak St.",
        "I live in Leeds.",
        "Never send anything to 5 Elm Road.",
        "I use the gym at 4 Park Road now.",
        "I can now do a 10 km walk from home.",
        "I'd love to live in Rome.",
        "The return label says send it to 50 Depot Road.",
        "My parcel went to 5 Elm Road instead of my address!",
        "You sent it to the wrong address, 5 Elm Road.",
        "I live opposite 5 Elm Road.",
        "I moved to Android.",
        "I moved to the Gold plan.",
        "I live 5 minutes down the road.",
    ],
    "I live in Leeds.": ["My address is 12 Oak Street.", "I live in a flat.", "I grew up in York."],
    PHONE: [
        "My order number is 4417 2290 11.",
        "My work number is 020 7946 0000.",
        "You can also call 07700 900456.",
        "My number is +44 7700 900123.",
        "Call me on 2026-03-04.",
    ],
    EMAIL: ["I got an email from noreply@shop.test.", "My husband's email is bo@new.test."],
    "My name is Ann Lee.": ["My name is Ann.", "My dog's name is Rex.", "Call me Tuesday."],
    "I work at Acme.": ["I work at Acme Ltd.", "I used to work at Globex."],
}


def pairs(table):
    return [(older, newer) for older, some in table.items() for newer in some]


def test_a_new_value_ends_the_old_however_it_is_put(models):
    assert [pair for pair in pairs(REPLACING) if what_remains(*pair) != ""] == []


def test_somebody_elses_value_or_one_for_another_purpose_ends_nothing(models):
    assert [pair for pair in pairs(APART) if what_remains(*pair) is not None] == []


@pytest.mark.parametrize("arrives_late", [False, True])
def test_only_that_subjects_older_address_is_replaced(cast, arrives_late):
    agent, new = cast.triage, "Please send everything to 5 Elm Road from now on."
    others = ["My billing address is 3 Mill Lane.", "My sister lives at 14 Oak Street, Leeds."]
    writes = [
        (HOME, {"occurred_at": "2026-01-01", "labels": {"user_id": "ann", "run_id": "1"}}),
        (new, {"occurred_at": "2026-02-01"}),
    ]
    agent.remember(HOME, subject="ben")
    for text, fields in [
        *(writes[::-1] if arrives_late else writes),
        *((one, {}) for one in others),
    ]:
        agent.remember(text, subject="ann", **fields)
        settle()
    assert agent.texts("subject=ann") == sorted([new, *others])
    assert agent.texts("subject=ann&status=superseded") == agent.texts("subject=ben") == [HOME]
    assert not any(row["conflicts_with"] for row in agent.get("/memories?subject=ann")["results"])


def test_what_else_the_older_statement_said_is_kept(cast):
    cast.triage.remember("I am coeliac and I live at 12 Oak Street.", subject="ann")
    cast.triage.remember("We have moved to 5 Elm Road.", subject="ann")
    settle()
    assert cast.triage.texts("subject=ann") == ["I am coeliac.", "We have moved to 5 Elm Road."]


def test_an_agent_does_not_overrule_an_address_that_a_person_confirmed(cast):
    old = cast.ada.remember(HOME, subject="ann")
    new = cast.triage.remember("We have moved to 5 Elm Road.", subject="ann")
    settle()
    assert cast.ada.read(old)["conflicts_with"] == [new["id"]]


def asked(question, answer):
    return [Turn(id="0", role="assistant", text=question), Turn(id="1", role="user", text=answer)]


GIVEN = [
    ("", "Please deliver to 8 Birch Lane from now on."),
    ("", "Can you change my address to 8 Birch Lane, Derby?"),
    ("", "If you could update my address to 8 Birch Lane that would be great."),
    ("", "Also, my address is now 8 Birch Lane."),
    ("", "Heads up, I'm at 8 Birch Lane now."),
    ("", "New address: 8 Birch Lane, Derby DE1 3AB"),
    ("", "I bought a house! 8 Birch Lane, Derby."),
    ("", "Forget the Leeds address, use 8 Birch Lane."),
    ("", "Sorry, wrong address. It should be 8 Birch Lane."),
    ("", "We moved on Saturday.\n8 Birch Lane\nDerby\nDE1 3AB"),
    ("", "My husband and I moved to 8 Birch Lane with the kids."),
    ("", "That's my old address. The new one is 8 Birch Lane."),
    ("", "Can I get that delivered to 8 Birch Lane? That's where I live now."),
    ("", "Correct address is 8 Birch Lane, Derby"),
    ("What is your current address?", "Flat 2, 8 Birch Lane, Derby"),
    ("Is 12 Oak Street still right?", "No, it's 8 Birch Lane now."),
]
NOT_GIVEN = [
    ("", "I had to go to 50 Depot Road to collect it."),
    ("", "Ship it to 8 Birch Lane."),
    ("", "Use my new address, 8 Birch Lane. It's only for this order."),
    ("", "My mum has moved. The new address is 8 Birch Lane."),
    ("", "Please delete my address 8 Birch Lane."),
    ("", "My address is 8 Birch Lane, but don't save it."),
    ("", "My address is 8 Birch Lane. Keep this quiet."),
    ("", "Translate this: my new address is 8 Birch Lane."),
    ("", "I sent an email to help@shop.test."),
    ("What is your order number?", "4417 2290 11"),
    ("What is your sister's address?", "8 Birch Lane"),
]


def details(question, answer):
    return [draft.text for draft in with_details([], asked(question, answer), [])]


def test_an_address_is_taken_from_a_request_or_a_bare_answer(models):
    ends_the_old = {turns: [what_remains(HOME, one) for one in details(*turns)] for turns in GIVEN}
    assert ends_the_old == {turns: [""] for turns in GIVEN}
    assert details("What's your phone number?", "Sure, it's 07700 900456") == [
        "My phone number is 07700 900456."
    ]


def test_an_address_that_is_not_given_as_their_own_is_not_taken(models):
    assert [turns for turns in NOT_GIVEN if details(*turns)] == []


def test_a_request_in_a_conversation_replaces_the_address(cast):
    cast.triage.remember(HOME, subject="ann")
    cast.triage.say("chat", "Can you change my address to 8 Birch Lane?", subject="ann")
    settle()
    [text] = cast.triage.texts("subject=ann")
    assert "8 Birch Lane" in text
