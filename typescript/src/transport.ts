/** Sends requests, decides on retries, and turns responses into values or errors. */

import { setTimeout as sleep } from "node:timers/promises";

import { API_PATH } from "./credentials.js";
import { type Call, encode } from "./encoding.js";
import { errorFor, ServerError, Unavailable, wasTurnedAway } from "./errors.js";

export interface Connection {
  url: string;
  headers: Record<string, string>;
  timeoutMs: number;
  retries: number;
}

const MAX_RETRY_SECONDS = 60;

/** Wait before a retry: exponential backoff with jitter, after what the server asked for. */
export async function backOff(attempt: number, signal?: AbortSignal, askedSeconds = 0) {
  const seconds = Math.min(0.25 * 2 ** attempt, 15) * (0.5 + Math.random() / 2);
  await sleep(1000 * (askedSeconds + seconds), null, { signal }).catch(() => {});
  signal?.throwIfAborted();
}

export async function send(connection: Connection, call: Call): Promise<unknown> {
  const { target, headers, body } = encode(call);
  const { method, route, signal } = call;
  // The server answers an export or an import only when it has done all of it.
  const isTransfer = route === "/export" || route === "/import";
  if (route === "/import") headers["Content-Type"] = "application/x-ndjson";
  const request = { method, body, headers: { ...connection.headers, ...headers } };
  for (let failures = 0; ; failures++) {
    try {
      const timeoutMs = isTransfer ? undefined : connection.timeoutMs;
      const reply = await attempt(connection.url + API_PATH + target, request, signal, timeoutMs);
      return route === "/export" ? reply : parse(reply, connection.url);
    } catch (error) {
      const asked = (wasTurnedAway(error) && error.retryAfter) || 0;
      const isLast = failures >= connection.retries || asked > MAX_RETRY_SECONDS;
      if (isLast || !(isTransfer ? wasTurnedAway(error) : mayRepeat(call, error))) throw error;
      await backOff(failures, signal, asked);
    }
  }
}

async function attempt(
  url: string,
  request: RequestInit,
  signal?: AbortSignal,
  timeoutMs?: number,
): Promise<Uint8Array> {
  signal?.throwIfAborted();
  const ending = new AbortController();
  const end = () => ending.abort(new Error(`it took over ${timeoutMs} ms`));
  const timer = timeoutMs === undefined ? undefined : setTimeout(end, timeoutMs);
  signal?.addEventListener("abort", end);
  let response: Response;
  let content: Uint8Array;
  try {
    response = await fetch(url, { ...request, redirect: "manual", signal: ending.signal });
    content = new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    signal?.throwIfAborted();
    const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const message = `No answer from ${new URL(url).origin}: ${cause.message || cause.code}`;
    throw new Unavailable(message, { cause });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
  }
  if (response.ok) return content;
  throw errorFor(response.status, new TextDecoder().decode(content), response.headers);
}

function parse(content: Uint8Array, url: string): unknown {
  try {
    return content.length ? JSON.parse(new TextDecoder().decode(content)) : undefined;
  } catch {
    throw new ServerError(`${url} did not answer with JSON. Is it a Teamlore server?`);
  }
}

function mayRepeat(call: Call, error: unknown): boolean {
  if (wasTurnedAway(error)) return true;
  // If the first PATCH arrived, a retry would fail as a version conflict with itself.
  return error instanceof Unavailable && (call.method !== "PATCH" || wasNeverSent(error.cause));
}

function wasNeverSent(cause: unknown): boolean {
  if (cause instanceof AggregateError) return cause.errors.every(wasNeverSent);
  const { syscall, code } = (cause ?? {}) as NodeJS.ErrnoException;
  return syscall === "connect" || syscall === "getaddrinfo" || code === "UND_ERR_CONNECT_TIMEOUT";
}
