import assert from "node:assert/strict";
import { test } from "node:test";

import { ServerError, Teamlore, Unavailable } from "teamlore-client";

import { ada, all, answering, relay, scope } from "./helpers.js";

test("a write or a claim whose reply is lost happens once", async (t) => {
  const network = await relay(t);
  const lore = new Teamlore({ url: network.url });
  network.repliesToLose = 2;
  await lore.addMessages("chat", [{ role: "user", content: "Yes." }], { scope, extract: false });
  assert.equal(network.repliesToLose, 0);
  const messages = await all(ada.list("/conversations/{key}/messages", { path: { key: "chat" } }));
  assert.equal(messages.length, 1);

  const task = await ada.remember("Move the invoices.", { scope, kind: "task" });
  network.repliesToLose = 1;
  const claim = await lore.claim(task.id);
  network.repliesToLose = 1;
  assert.equal((await lore.resolve(task.id, { claim: claim.id })).status, "resolved");
});

test("a notice whose reply is lost arrives with the retry", async (t) => {
  const network = await relay(t);
  const agent = new Teamlore({ url: network.url }).session("run");
  await agent.context(undefined, { scope });
  const rule = await ada.remember("Never deploy on Fridays.", { scope, kind: "constraint" });
  network.repliesToLose = 1;
  assert.deepEqual((await agent.notices()).map((notice) => notice.memory), [rule.id]);
});

test("a key of your own holds across clients", async () => {
  const send = () => {
    const fields = { scope, extract: false, idempotencyKey: "turn 1" };
    return new Teamlore().addMessages("again", [{ role: "user", content: "Yes." }], fields);
  };
  await send();
  await send();
  const stored = await ada.request("GET", "/conversations/{key}", { path: { key: "again" } });
  assert.equal(stored.message_count, 1);
});

test("an edit is retried only if it cannot have arrived", async (t) => {
  const network = await relay(t);
  const lore = new Teamlore({ url: network.url, retries: 8 });
  const { id } = await ada.remember("Launch in May.", { scope });
  network.repliesToLose = 1;
  await assert.rejects(lore.revise(id, { version: 1, text: "Launch in June." }), Unavailable);
  network.stop();
  setTimeout(network.start, 300);
  assert.equal((await lore.revise(id, { version: 2, text: "Launch in July." })).version, 3);
});

test("Retry-After is honoured up to a minute", async (t) => {
  const busy = await answering(t, [429, { "Retry-After": "1" }, ""], [200, {}, "{}"]);
  await new Teamlore({ url: busy.url }).me();
  const [first, second] = busy.requests;
  assert.ok(second.at - first.at >= 1000);

  const shut = await answering(t, [429, { "Retry-After": "61" }, ""]);
  await assert.rejects(new Teamlore({ url: shut.url }).me(), { name: "RateLimited", retryAfter: 61 });
});

test("even an edit is sent again to a server that was too busy to start it", async (t) => {
  const busy = '{"code": "overloaded"}';
  const { url, requests } = await answering(
    t,
    [503, { "Retry-After": "0" }, busy],
    [200, {}, '{"version": 2}'],
    [503, { "Retry-After": "61" }, busy],
  );
  const lore = new Teamlore({ url });
  assert.equal((await lore.revise("id", { version: 1, text: "A." })).version, 2);
  await assert.rejects(lore.me(), { name: "Overloaded", retryAfter: 61 });
  assert.equal(requests.length, 3);
});

test("an export that waited too long behind another is asked for again", async (t) => {
  const { url, requests } = await answering(t, [429, { "Retry-After": "0" }, ""], [200, {}, "{}"]);
  await new Teamlore({ url }).request("GET", "/export");
  assert.equal(requests.length, 2);
});

test("retries end, and every attempt has the same key", async (t) => {
  const { url, requests } = await answering(t, [502, {}, ""], [503, {}, "[]"], [504, {}, "<p>"]);
  await assert.rejects(new Teamlore({ url, retries: 2 }).remember("A."), { status: 504 });
  const keys = requests.map(({ headers }) => headers["idempotency-key"]);
  assert.ok(keys[0]);
  assert.deepEqual(keys, [keys[0], keys[0], keys[0]]);
});

test("a failure, a redirect or a stranger's page is not retried", async (t) => {
  const { url, requests } = await answering(
    t,
    [500, {}, ""],
    [302, { Location: "/login" }, ""],
    [200, {}, "<html>"],
  );
  const lore = new Teamlore({ url });
  await assert.rejects(lore.me(), ServerError);
  await assert.rejects(lore.me(), /redirects to \/login/);
  await assert.rejects(lore.me(), /did not answer with JSON/);
  assert.equal(requests.length, 3);
});

test("a silent server times out, and a signal ends a call or its wait", async (t) => {
  const { url } = await answering(t);
  const impatient = new Teamlore({ url, timeoutMs: 50, retries: 1 });
  await assert.rejects(impatient.me(), { name: "Unavailable", message: /over 50 ms/ });
  const busy = await answering(t, [429, { "Retry-After": "60" }, ""]);
  for (const lore of [new Teamlore({ url }), new Teamlore({ url: busy.url })]) {
    await assert.rejects(lore.me({ signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  }
});
