/** The websocket event feed, which resumes from its cursor after a disconnection. */

import { addAbortSignal } from "node:stream";
import { text } from "node:stream/consumers";

import { createWebSocketStream, WebSocket } from "ws";

import { API_PATH } from "./credentials.js";
import { escape } from "./encoding.js";
import { errorFor, type TeamloreError } from "./errors.js";
import { backOff, type Connection } from "./transport.js";
import type { Event } from "./types.js";

const PING_MS = 20_000;

export async function* follow(
  connection: Connection,
  cursor: string,
  signal?: AbortSignal,
): AsyncGenerator<Event, void> {
  for (let failures = 0; ; failures++) {
    // The cursor moves only as an event is handed over, so what a broken socket held comes again.
    for await (const frame of frames(connection, cursor, signal)) {
      const event: Event = JSON.parse(frame);
      cursor = event.cursor;
      failures = 0;
      yield event;
    }
    await backOff(failures, signal);
  }
}

/** One socket's frames, until it breaks. Throws only if the server refuses it for good. */
async function* frames(connection: Connection, cursor: string, signal?: AbortSignal) {
  const { url, headers, timeoutMs } = connection;
  const address = `${url.replace(/^http/i, "ws")}${API_PATH}/events?after=${escape(cursor)}`;
  const socket = new WebSocket(address, { headers, handshakeTimeout: timeoutMs });
  let refusal: TeamloreError | undefined;
  socket.on("unexpected-response", async (_, response) => {
    const status = response.statusCode ?? 500;
    const body = await text(response).catch(() => "");
    if (status < 500 && status !== 429) refusal = errorFor(status, body);
    socket.terminate();
  });
  socket.on("open", () => endWhenSilent(socket, Math.min(PING_MS, timeoutMs)));
  // As a stream, the socket is read no faster than the caller takes events.
  const stream = createWebSocketStream(socket, { readableObjectMode: true });
  try {
    yield* (signal ? addAbortSignal(signal, stream) : stream) as AsyncIterable<string>;
  } catch {
    if (refusal) throw refusal;
  }
}

/** A connection that the network dropped gives no sign, except that pings go unanswered. */
function endWhenSilent(socket: WebSocket, intervalMs: number): void {
  let wasHeard = true;
  const timer = setInterval(() => {
    if (!wasHeard) return socket.terminate();
    wasHeard = false;
    socket.ping();
  }, intervalMs);
  for (const sign of ["pong", "message"]) socket.on(sign, () => (wasHeard = true));
  socket.on("close", () => clearInterval(timer));
}
