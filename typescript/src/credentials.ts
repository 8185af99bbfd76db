/** Finds the server's URL and the token. */

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { NotConfigured } from "./errors.js";

export const API_PATH = "/api/v1";

/** From the arguments, the environment, or what `lore login` saved. */
export function resolveCredentials(url?: string, token?: string): { url: string; token: string } {
  url ||= process.env.TEAMLORE_URL;
  token ||= process.env.TEAMLORE_TOKEN;
  const saved = url && token ? {} : savedLogin();
  url ||= saved.url;
  if (!url) throw new NotConfigured("No server is set. Run `lore login URL`, or set TEAMLORE_URL.");
  url = cleanUrl(url);
  // A saved token is only ever sent to the server that issued it.
  if (!token && saved.url === url) token = saved.token;
  if (!token) {
    const advice = `Run \`lore login ${url}\`, or set TEAMLORE_TOKEN.`;
    throw new NotConfigured(`No token for ${url}. ${advice}`);
  }
  token = token.trim();
  if (!/^[!-~]+$/.test(token)) {
    throw new NotConfigured("The token holds characters that no token has. Copy it again.");
  }
  return { url, token };
}

function savedLogin(): { url?: string; token?: string } {
  const folder = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  const file = join(folder, "teamlore", "login.json");
  try {
    const { url, token } = JSON.parse(readFileSync(file, "utf8"));
    return { url, token };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return {};
    // The parser's own message would quote the file, and so the token.
    throw new NotConfigured(`${file} is damaged (${code ?? "not JSON"}). Repair it or delete it.`);
  }
}

function cleanUrl(given: string): string {
  let url = given.trim().replace(/\/+$/, "");
  if (url.endsWith(API_PATH)) url = url.slice(0, -API_PATH.length);
  if (!/^https?:\/\/[^?#@\s]+$/i.test(url) || !URL.canParse(url) || new URL(url).port === "0") {
    throw new NotConfigured(
      "The server's address must look like https://lore.example.com or " +
        "http://127.0.0.1:8000, with no user name, query or space.",
    );
  }
  return url;
}
