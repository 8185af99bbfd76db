import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import { NotConfigured, Teamlore } from "teamlore-client";

const { TEAMLORE_URL: url, TEAMLORE_TOKEN: token = "" } = process.env;
delete process.env.TEAMLORE_URL;
delete process.env.TEAMLORE_TOKEN;

function saveLogin(text: string): void {
  const folder = (process.env.XDG_CONFIG_HOME = mkdtempSync(join(homedir(), "config-")));
  mkdirSync(join(folder, "teamlore"));
  writeFileSync(join(folder, "teamlore", "login.json"), text);
}

test("with nothing set, the error says what to do", () => {
  assert.throws(() => new Teamlore(), /lore login/);
});

test("a saved token is used only for its own server", async () => {
  saveLogin(JSON.stringify({ url, token }));
  assert.equal((await new Teamlore().me()).principal, "person:ada");
  assert.equal((await new Teamlore({ url: ` ${url}/api/v1/ ` }).me()).principal, "person:ada");
  assert.throws(() => new Teamlore({ url: `${url}/other` }), /No token for/);
});

test("malformed settings are refused", () => {
  for (const settings of [
    { url: "lore.example.com" },
    { url: "https://ada:secret@lore.example.com" },
    { url: "https://lore.example.com?x" },
    { url: "http://127.0.0.1:99999" },
    { token: "tl_a\nb" },
    { timeoutMs: Infinity },
    { retries: NaN },
    { timeZone: "Paris\n" },
  ]) {
    assert.throws(() => new Teamlore({ url, token, ...settings }), NotConfigured);
  }
});

test("the machine's time zone is sent, unless another is named", async () => {
  const days = { since: "2022-07-15", until: "2022-07-14T20:00:00Z" };
  const ask = (timeZone?: string) =>
    new Teamlore({ url, token, ...(timeZone && { timeZone }) }).recall("anything", days);
  process.env.TZ = "Asia/Tokyo";
  // Only east of UTC has the 15th begun by then.
  await ask();
  await assert.rejects(ask("UTC"), /after the end/);
  await assert.rejects(ask("Mars/Olympus"), /time zone is unknown/);
});

test("the token is not printed", () => {
  assert.ok(!inspect(new Teamlore({ url, token }), { showHidden: true }).includes(token));
  saveLogin(token);
  assert.throws(
    () => new Teamlore(),
    (error) => /damaged/.test(String(error)) && !inspect(error).includes(token.slice(0, 8)),
  );
});
