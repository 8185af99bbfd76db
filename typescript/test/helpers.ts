import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import type { TestContext } from "node:test";

import { Teamlore } from "teamlore-client";

export const scope = "project:billing";
/** The admin of an organisation that has that project. */
export const ada = new Teamlore();

export async function all<T>(rows: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const row of rows) found.push(row);
  return found;
}

async function listen(server: net.Server, port = 0): Promise<number> {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return (server.address() as net.AddressInfo).port;
}

/** A relay in front of the real server, for the faults that a network has. */
export async function relay(t: TestContext) {
  const target = new URL(ada.url);
  const sockets = new Set<net.Socket>();
  const server = net.createServer((client) => {
    const upstream = net.connect(Number(target.port), target.hostname);
    for (const socket of [client, upstream]) sockets.add(socket.on("error", () => {}));
    client.on("data", (data) => (self.sent += data)).pipe(upstream);
    upstream.on("end", () => client.end());
    upstream.on("data", (data) => {
      if (self.repliesToLose === 0) return void client.write(data);
      self.repliesToLose -= 1;
      client.destroy();
    });
  });
  const port = await listen(server);
  const self = {
    url: `http://127.0.0.1:${port}`,
    sent: "",
    /** The server acts, but this many replies never arrive. */
    repliesToLose: 0,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    /** The open connections go silent, and stay open. */
    freeze: () => sockets.forEach((socket) => socket.unpipe().pause()),
    start: () => listen(server, port),
    stop() {
      server.close();
      self.cut();
    },
  };
  t.after(self.stop);
  return self;
}

type Canned = [status: number, headers: Record<string, string>, body: string];

/** A server that gives these replies in turn, and then none. */
export async function answering(t: TestContext, ...replies: Canned[]) {
  const requests: { headers: http.IncomingHttpHeaders; at: number }[] = [];
  const server = http.createServer(({ headers }, response) => {
    const reply = replies[requests.length];
    requests.push({ headers, at: performance.now() });
    if (reply) response.writeHead(reply[0], reply[1]).end(reply[2]);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  t.after(() => server.close().closeAllConnections());
  return { url, requests };
}
