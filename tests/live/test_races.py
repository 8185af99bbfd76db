from concurrent.futures import ThreadPoolExecutor


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def test_two_organisations_writing_at_once_each_see_exactly_their_own(new_admin):
    admins = [new_admin(), new_admin()]
    sockets = [admin.socket() for admin in admins]
    with ThreadPoolExecutor(10) as pool:
        written = list(
            pool.map(lambda n: admins[n % 2].remember(f"Lantern {n}", verbatim=True), range(100))
        )
    for place, (admin, socket) in enumerate(zip(admins, sockets, strict=True)):
        own = {memory["id"] for memory in written[place::2]}
        assert {row["id"] for row in admin.get("/memories", limit=200)["results"]} == own
        found = admin.post("/recall", query="lantern", limit=100)["results"]
        assert {row["id"] for row in found} == own
        assert {admin.next_event(socket)["object"] for _ in own} == own


def test_ten_parallel_writes_of_one_text_make_one_memory(admin):
    results = at_once([lambda: admin.remember("Only once")] * 10)
    assert len({memory["id"] for memory in results}) == 1
    assert sorted(memory["outcome"] for memory in results) == ["created", *["duplicate"] * 9]
    assert admin.remember("Only once", "org")["outcome"] == "created"


def test_parallel_writes_to_one_key_leave_one_value(admin):
    at_once([lambda n=n: admin.remember(f"Value {n}", key="slot") for n in range(8)])
    assert len(admin.get("/memories")["results"]) == 1


def test_of_parallel_edits_to_one_version_one_wins(admin):
    path = f"/memories/{admin.remember('First')['id']}"
    edits = [
        lambda n=n: admin.http.patch(path, json={"version": 1, "text": f"{n}"}) for n in range(6)
    ]
    assert sorted(reply.status_code for reply in at_once(edits)) == [200, *[409] * 5]


def test_parallel_posts_of_one_transcript_add_each_message_once(admin):
    messages = [{"id": n, "role": "user", "content": "Hello"} for n in range(20)]
    body = {"scope": "org", "messages": messages, "extract": False}
    replies = at_once([lambda: admin.post("/conversations/chat/messages", **body)] * 6)
    assert sum(reply["added"] for reply in replies) == 20
    assert len(admin.get("/conversations")["results"]) == 1


def test_parallel_retries_with_one_idempotency_key_write_once(admin):
    request = {"json": {"scope": "org", "text": "Once", "verbatim": True}}
    retry = lambda: admin.http.post("/memories", headers={"Idempotency-Key": "k"}, **request)  # noqa: E731
    assert len({reply.json()["id"] for reply in at_once([retry] * 6)}) == 1


def test_a_chunked_body_is_read(admin):
    pieces = iter([b'{"scope": "org", ', b'"text": "In pieces"}'])
    assert admin.http.post("/memories", content=pieces).json()["text"] == "In pieces"
