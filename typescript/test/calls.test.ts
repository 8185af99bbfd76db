import assert from "node:assert/strict";
import { test } from "node:test";

import { BadRequest, Conflict, Forbidden, NotFound, Teamlore, Unauthorized } from "teamlore-client";

import { ada, all, relay, scope } from "./helpers.js";

test("a memory is written, changed, archived and restored", async () => {
  const { id, outcome } = await ada.remember("Launch in May.", { scope, topic: "launch" });
  assert.equal(outcome, "created");
  assert.equal((await ada.revise(id, { version: 1, topic: null })).topic, null);
  await assert.rejects(ada.forget(id, { version: 1 }), Conflict);
  assert.equal((await ada.forget(id, { version: 2 })).status, "archived");
  await ada.restore(id);
  await ada.feedback(id, "useful");
  assert.equal((await ada.memory(id)).status, "active");
});

test("a question that nothing bears on is not answered", async () => {
  const { scope } = await ada.request("POST", "/projects", { body: { slug: "empty" } });
  assert.equal((await ada.ask("Who owns the moon?", { scopes: [scope] })).answered, false);
});

test("a project is briefed, and a question is pinned to it", async () => {
  const { scope } = await ada.request("POST", "/projects", { body: { slug: "briefed" } });
  await ada.remember("Use Postgres.", { scope, kind: "decision" });
  assert.match((await ada.overview({ scope, budget: 300 })).text, /Use Postgres/);
  const { sections } = await ada.digest({ scope, period: "the last 30 days" });
  assert.equal(sections[0]?.heading, "Decided");
  assert.equal((await ada.impact({ scope, weeks: 2 })).weeks.length, 2);
  const pinned = await ada.pinQuestion("Which database?", { scope });
  assert.deepEqual(await all(ada.pinnedQuestions({ scope })), [pinned]);
  await ada.unpinQuestion(pinned.id);
  assert.deepEqual(await all(ada.pinnedQuestions({ scope })), []);
});

test("a list is filtered and fetched in pages", async () => {
  const labels = { batch: "a&b=ü" };
  const texts = ["One.", "Two.", "Three.", "Four.", "Five."];
  // Verbatim, or the worker would find them in conflict and add events while they are being read.
  const fields = { scope, labels, verbatim: true };
  const written = await ada.rememberMany([...texts, " "].map((text) => ({ ...fields, text })));
  assert.deepEqual(written.map((one) => "error" in one).indexOf(true), 5);
  const found = await all(ada.memories({ scope, kind: ["fact", "task"], labels, limit: 2 }));
  assert.deepEqual(found.map((memory) => memory.text).sort(), texts.sort());
  const events = await all(ada.events({ limit: 2 }));
  assert.deepEqual(events, await all(ada.events()));
});

test("a task has one holder, and is handed on with a note", async () => {
  const { id } = await ada.remember("Move the invoices.", { scope, kind: "task" });
  const first = await ada.claim(id);
  await assert.rejects(ada.claim(id), { name: "Conflict", code: "claimed", status: 409 });
  assert.deepEqual(await all(ada.tasks({ claimed: false })), []);
  await ada.renew(id, { claim: first.id, seconds: 60 });
  await ada.release(id, { claim: first.id, note: "Half are moved." });
  const second = await ada.claim(id);
  assert.equal(second.task.notes[0]?.text, "Half are moved.");
  assert.equal((await ada.resolve(id, { claim: second.id, result: "Moved." })).result, "Moved.");
});

test("only the session that held a decision is told of its change", async () => {
  const old = await ada.remember("We invoice in dollars.", { scope, kind: "decision" });
  const plan = await ada.remember("Open an account.", { scope, kind: "plan", caused_by: [old.id] });
  const holder = ada.session("會話 \ud800 1");
  await holder.context("Invoices", { scope });
  await ada.remember("We invoice in euros.", { scope, kind: "decision", supersedes: [old.id] });
  assert.deepEqual(await ada.session("another").notices(), []);
  assert.deepEqual((await holder.notices()).map((notice) => notice.memory), [old.id]);
  assert.deepEqual(await holder.notices(), []);
  assert.deepEqual((await ada.memory(plan.id)).changed_causes, [old.id]);
  assert.deepEqual((await ada.review(plan.id)).changed_causes, []);
});

test("private text never leaves, and a key may be any text", async (t) => {
  const network = await relay(t);
  const key = "chat/ü?#%20";
  const content = "Hello. <private>I am ill.</private>";
  const about = { subject: "customer 17" };
  const lore = new Teamlore({ url: network.url });
  await lore.addMessages(key, [{ role: "user", content }], { scope, extract: false, ...about });
  assert.match(network.sent, /Hello\. \[private\]"/);
  assert.deepEqual(await lore.flush(key, about), []);
  const stored = await lore.request("GET", "/conversations/{key}", { path: { key }, query: about });
  assert.equal(stored.key, key);
});

test("an export goes back in, and a 204 is undefined", async () => {
  await ada.remember("Refunds take five days.", { scope });
  const body = await ada.request("GET", "/export", { query: { scope } });
  const counts = await ada.request("POST", "/import", { query: { scope }, body });
  assert.ok(counts.added === 0 && counts.skipped > 0);
  const { slug } = await ada.request("POST", "/teams", { body: { slug: "ops" } });
  assert.equal(await ada.request("DELETE", "/teams/{slug}", { path: { slug } }), undefined);
});

test("each refusal has its class", async () => {
  await assert.rejects(ada.memory(crypto.randomUUID()), NotFound);
  await assert.rejects(ada.recall("x", { limit: 0 }), { name: "BadRequest", message: /limit/ });
  await assert.rejects(new Teamlore({ token: "tl_wrong" }).me(), Unauthorized);
  const { token } = await ada.request("POST", "/tokens", { body: { role: "reader" } });
  await assert.rejects(new Teamlore({ token }).remember("No.", { scope }), Forbidden);
});

test("what would change a call's meaning is refused before it is sent", async (t) => {
  const network = await relay(t);
  const lore = new Teamlore({ url: network.url });
  const missing = undefined as unknown as string;
  for (const call of [
    lore.memory(".."),
    lore.forget(missing),
    lore.remember("A.", { importance: NaN }),
    lore.remember("A.", { metadata: { size: 1n } }),
    lore.remember("A.", { idempotencyKey: "ü" }),
    lore.request("POST", "/erasures", { body: { scope: [scope], tag: missing } }),
    lore.request("POST", "/memories/archive", { body: { labels: { user: missing } } }),
  ].map((call) => call.catch((error) => error))) {
    assert.ok((await call) instanceof BadRequest);
  }
  assert.equal(network.sent, "");
});

// Never called: the compiler checks that each of these is an error.
export async function misuses() {
  // @ts-expect-error No such kind.
  await ada.remember("A.", { kind: "rumour" });
  // @ts-expect-error No such field.
  await ada.claim("id", { minutes: 1 });
  // @ts-expect-error The version is required.
  await ada.revise("id", { text: "A." });
  // @ts-expect-error No such route.
  await ada.request("GET", "/nothing");
  // @ts-expect-error Not this route's method.
  await ada.request("DELETE", "/recall");
  // @ts-expect-error The path's id is required.
  await ada.request("GET", "/memories/{id}");
  // @ts-expect-error The body is required.
  await ada.request("POST", "/projects", {});
  // @ts-expect-error This route takes no body.
  await ada.request("GET", "/me", { body: {} });
  // @ts-expect-error It may be a 204.
  (await ada.request("POST", "/documents/{id}/readings", { path: { id: "id" } })).id;
  // @ts-expect-error Not a list.
  ada.list("/me");
  // @ts-expect-error No such status.
  (await ada.memory("id")).status === "done";
  // @ts-expect-error An event holds no text.
  for await (const event of ada.list("/events")) event.text;
}
