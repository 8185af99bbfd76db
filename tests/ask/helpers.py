def ask(caller, question, **fields):
    return caller.post("/ask", {"question": question, **fields})


def cited(reply):
    return [citation["id"] for citation in reply["citations"]]


def ids(*records):
    return [record["id"] for record in records]


def ledger_decision(writer, **fields):
    """The decision in force, and the one that it replaced."""
    old = writer.remember("The Ledger runs on MySQL", kind="decision", occurred_at="2026-01-05")
    new = writer.remember(
        "The Ledger is stored in Postgres",
        kind="decision",
        reason="We need transactional migrations",
        alternatives=["CockroachDB", "Spanner"],
        occurred_at="2026-12-29T09:00Z",
        supersedes=[old["id"]],
        **fields,
    )
    return new, old
