import assert from "node:assert/strict";
import { test } from "node:test";

import { BadRequest, type Event, Teamlore, Unauthorized } from "teamlore-client";

import { ada, all, relay, scope } from "./helpers.js";

let count = 0;

function write(size: number) {
  const memory = () => ({ scope, text: `Note ${++count}`, verbatim: true });
  return ada.rememberMany(Array.from({ length: size }, memory));
}

async function take(events: AsyncIterator<Event>, size: number): Promise<Event[]> {
  const taken = [];
  while (taken.length < size) taken.push((await events.next()).value);
  return taken;
}

test("nothing is lost or repeated across breaks", async (t) => {
  const network = await relay(t);
  await write(1);
  const after = await ada.latestCursor();
  const events = await new Teamlore({ url: network.url }).watch({ after: "now" });
  t.after(() => events.return());
  const seen = [];
  // Each break comes while events are on their way, or waiting to be read.
  for (const fault of [network.cut, () => (network.stop(), setTimeout(network.start, 400))]) {
    await write(30);
    seen.push(...(await take(events, 3)));
    fault();
    await write(5);
    seen.push(...(await take(events, 32)));
  }
  assert.deepEqual(seen, await all(ada.events({ after })));
});

test("a connection that goes silent is replaced", async (t) => {
  const network = await relay(t);
  const after = await ada.latestCursor();
  const events = await new Teamlore({ url: network.url, timeoutMs: 1500 }).watch({ after });
  t.after(() => events.return());
  await write(1);
  const seen = await take(events, 1);
  network.freeze();
  await write(1);
  assert.deepEqual([...seen, ...(await take(events, 1))], await all(ada.events({ after })));
});

test("it ends when the server refuses it", async () => {
  const { id, token } = await ada.request("POST", "/tokens", { body: {} });
  const events = await new Teamlore({ token }).watch();
  await write(1);
  await take(events, 1);
  await ada.request("DELETE", "/tokens/{id}", { path: { id } });
  await assert.rejects(all(events), Unauthorized);
  await assert.rejects(all(await ada.watch({ after: "nonsense" })), BadRequest);
});

test("a signal ends it", async () => {
  const ending = new AbortController();
  const events = await ada.watch({ signal: ending.signal });
  await write(1);
  await take(events, 1);
  setTimeout(() => ending.abort(new Error("Enough.")), 50);
  await assert.rejects(all(events), /Enough/);
  await assert.rejects(all(await ada.watch({ after: "start", signal: ending.signal })), /Enough/);
});
