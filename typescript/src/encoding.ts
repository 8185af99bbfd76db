/** Turns a call into the target, headers and body of an HTTP request. */

import { randomUUID } from "node:crypto";

import { BadRequest } from "./errors.js";
import { withoutPrivate } from "./private-text.js";
import type { CallOptions, Method, Path } from "./types.js";

export interface Call extends CallOptions {
  method: Method;
  route: Path;
  path?: Record<string, string>;
  query?: object;
  body?: unknown;
}

export interface Encoded {
  target: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

// These act on all that a filter matches.
const BULK = new Set<Path>(["/erasures", "/memories/archive"]);

export function encode(call: Call): Encoded {
  const target = encodePath(call) + encodeQuery(call.query ?? {});
  const headers: Record<string, string> = {};
  if (call.method === "POST") {
    // Every attempt carries the same key, so the server acts on one of them only.
    headers["Idempotency-Key"] = checkedKey(call.idempotencyKey || randomUUID());
  }
  if (call.body === undefined) return { target, headers };
  const body = call.body instanceof Uint8Array ? call.body : toJson(call.body, call.route);
  const isJson = typeof body === "string";
  headers["Content-Type"] = isJson ? "application/json" : "application/octet-stream";
  return { target, headers, body };
}

/** Percent-encodes any string. A lone surrogate, which would throw, is replaced. */
export function escape(text: string): string {
  return encodeURIComponent(text.replace(/\p{Surrogate}/gu, "\ufffd"));
}

function encodePath({ route, path }: Call): string {
  return route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(path?.[name] ?? "");
    if (["", ".", ".."].includes(value)) {
      throw new BadRequest(`${name}: this is empty or only dots in ${route}.`);
    }
    return escape(value);
  });
}

function encodeQuery(query: object): string {
  const parameters = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) {
      if (value instanceof Date) parameters.append(name, value.toJSON());
      else parameters.append(name, typeof value === "object" ? toJson(value) : String(value));
    }
  }
  const text = parameters.toString();
  return text && `?${text}`;
}

function toJson(body: unknown, route?: Path): string {
  const isBulk = route && BULK.has(route);
  const hasMessages = route === "/conversations/{key}/messages";

  function replace(name: string, value: unknown): unknown {
    if (isBulk && (value === undefined || value === null)) {
      throw new BadRequest(`${name} is ${value}. Ignoring it would match more than you meant.`);
    }
    // JSON.stringify would write these as null or {}, which the server reads as left out.
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`${name} is ${value}`);
    }
    if (value instanceof Set) return [...value];
    if (value instanceof Map) return Object.fromEntries(value);
    const isMessage = hasMessages && name === "content";
    return isMessage && typeof value === "string" ? withoutPrivate(value) : value;
  }

  try {
    return JSON.stringify(body, replace);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new BadRequest(`The request cannot be written as JSON: ${error.message}`);
  }
}

function checkedKey(key: string): string {
  if (!/^[ -~]+$/.test(key) || key !== key.trim()) {
    throw new BadRequest("idempotencyKey: use printable ASCII, with no space at either end.");
  }
  return key;
}
