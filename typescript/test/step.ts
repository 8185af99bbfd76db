/** The `step` of docs/teamwork.md, for a test that plays the model over standard input. */

import { once } from "node:events";
import { createInterface } from "node:readline";

import type { Claim } from "teamlore-client";

export async function step(prompt: string[], claim: Claim): Promise<string | null> {
  const lines = createInterface({ input: process.stdin });
  console.log(JSON.stringify({ task: claim.task.id, prompt }));
  const [answer] = await once(lines, "line");
  lines.close();
  return JSON.parse(answer).result ?? null;
}
