from tests.cast import BILLING

IN_BILLING = f"scope={BILLING}"


def recalled(caller, query, **fields):
    found = caller.post("/recall", {"query": query, "scopes": [BILLING], **fields})
    return sorted(row["text"] for row in found["results"])


def context(caller, **fields):
    return caller.post("/context", {"scope": BILLING, **fields})


def profile(caller, subject, **options):
    return caller.get(f"/subjects/{subject}?{IN_BILLING}", **options)


def store_everything(caller, subject, word, scope=BILLING):
    """A record of each sort that holds the word. Gives their ids."""
    about = {"scope": scope, "subject": subject}
    document = {**about, "title": word, "text": f"The {word} invoice"}
    said = caller.say("chat", f"My parcel is in {word}", shared=True, extract=False, **about)
    asked = {"query": f"{word} parcel", "scopes": [scope], "subject": subject}
    return {
        "memory": caller.remember(f"The parcel went to {word}", entities=[word], **about)["id"],
        "conversation": said["conversation"],
        "document": caller.post("/documents", document)["id"],
        "trace": caller.post("/recall", asked)["trace"],
    }


def logged(caller, type):
    return [row for row in caller.get("/events?limit=200")["results"] if row["type"] == type]
