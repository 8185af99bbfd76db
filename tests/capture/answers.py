"""Answers as a careful reader gives them."""


def note(text, *evidence, kind="constraint", **fields):
    """Each piece of evidence is a message's number and a quote."""
    quotes = [{"message": number, "quote": quote} for number, quote in evidence]
    return {"evidence": quotes, "kind": kind, "text": text, **fields}


def change(action, memory, evidence=None):
    quote = evidence and {"message": evidence[0], "quote": evidence[1]}
    return {"memory": memory, "action": action, "evidence": quote}


def assistant(text):
    return {"role": "assistant", "content": text}


def lease(caller, key="chat", status=None, **body):
    return caller.post(f"/conversations/{key}/readings", body, status=status)


def answer(caller, reading, *notes, changes=(), status=None, **fields):
    body = {"answer": {"notes": notes, "changes": changes}, **fields}
    return caller.post(f"/readings/{reading['id']}", body, status=status)


def shown(reading, part="messages"):
    return [each["text"] for each in reading["input"][part]]


def ref_of(reading, words):
    known = [*reading["input"]["memories"], *reading["input"].get("notes", ())]
    (found,) = [each["id"] for each in known if words in each["text"]]
    return found
