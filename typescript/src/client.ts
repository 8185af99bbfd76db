import { resolveCredentials } from "./credentials.js";
import { type Call, escape } from "./encoding.js";
import { NotConfigured } from "./errors.js";
import { follow } from "./events.js";
import { type Connection, send } from "./transport.js";
import type {
  Body,
  CallOptions,
  Checked,
  Claim,
  Context,
  Event,
  ListPath,
  Memory,
  Method,
  NewMemory,
  NewMessage,
  Notice,
  PathFor,
  Query,
  Recalled,
  Refused,
  Reply,
  RequestArguments,
  Row,
  Schemas,
  Written,
} from "./types.js";

export interface Settings {
  /** Defaults to TEAMLORE_URL, then to what `lore login` saved. */
  url?: string;
  /** Defaults to TEAMLORE_TOKEN, then to what `lore login` saved for that URL. */
  token?: string;
  /** For each attempt. 60,000 by default. */
  timeoutMs?: number;
  /** How often a failed call is tried again. 4 by default. */
  retries?: number;
  /** Such as "Europe/Paris". For "yesterday" and bare dates. By default, this machine's. */
  timeZone?: string;
}

const PAGE_SIZE = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

type About = CallOptions & { subject?: string };
/** A POST's body, less the fields that a method takes as arguments. */
type Fields<P extends PathFor<"POST">, Taken extends string = never> = CallOptions &
  Omit<Body<"POST", P>, Taken>;
type Filters<P extends PathFor<"GET">> = Pick<CallOptions, "signal"> & Query<"GET", P>;
type Verb = "claim" | "renew" | "release" | "resolve" | "restore" | "review";
type VerbFields<V extends Verb> = About & Body<"POST", `/memories/{id}/${V}`>;

/** Its name, and then its present offset for a server that lacks the name. */
function machineZone(): string {
  const minutes = -new Date().getTimezoneOffset();
  const digits = Math.trunc(Math.abs(minutes) / 60) * 100 + (Math.abs(minutes) % 60);
  const offset = `${minutes < 0 ? "-" : "+"}${String(digits).padStart(4, "0")}`;
  return [Intl.DateTimeFormat().resolvedOptions().timeZone, offset].filter(Boolean).join(", ");
}

/** Named methods for the everyday calls. `request` and `list` reach every route. */
export class Teamlore {
  readonly url: string;
  readonly #settings: Required<Settings>;
  readonly #connection: Connection;

  constructor(settings: Settings = {}) {
    if (typeof settings !== "object") throw new NotConfigured("Pass an object: { url, token }.");
    const { timeoutMs = 60_000, retries = 4 } = settings;
    if (!(timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS && retries >= 0)) {
      const ranges = `timeoutMs is from 1 to ${LONGEST_TIMER_MS}, and retries is 0 or more`;
      throw new NotConfigured(`A setting is out of range: ${ranges}.`);
    }
    const { url, token } = resolveCredentials(settings.url, settings.token);
    const { timeZone = machineZone() } = settings;
    if (!/^[ -~]+$/.test(timeZone)) {
      throw new NotConfigured('timeZone is a name such as "Europe/Paris", or an offset.');
    }
    const headers = {
      Authorization: `Bearer ${token}`,
      "User-Agent": "teamlore-client-node",
      "Teamlore-Time-Zone": timeZone,
    };
    this.url = url;
    this.#settings = { url, token, timeoutMs, retries, timeZone };
    this.#connection = { url, headers, timeoutMs, retries };
  }

  /** This client for one running conversation, which gets notices of its own. */
  session(name: string): Teamlore {
    const named = new Teamlore(this.#settings);
    named.#connection.headers["Teamlore-Session"] = escape(name);
    return named;
  }

  /** Call any route under /api/v1, with the same retries and errors. */
  request<M extends Method, P extends PathFor<M>>(
    method: M,
    route: P,
    ...[parts]: RequestArguments<M, P>
  ): Promise<Reply<M, P>> {
    return this.#send({ ...(parts as object), method, route });
  }

  /** Every row of any list, fetching pages as you go. */
  async *list<P extends ListPath>(
    route: P,
    ...[parts]: RequestArguments<"GET", P>
  ): AsyncGenerator<Row<P>, void> {
    const call = { ...(parts as object), method: "GET", route } as Call;
    const first: { limit?: number } = { ...call.query };
    let query: object = { ...first, limit: first.limit ?? PAGE_SIZE };
    while (true) {
      const page = await this.#send<{ results: Row<P>[]; next: string | null }>({ ...call, query });
      yield* page.results;
      if (!page.next) return;
      query = { ...query, cursor: page.next };
    }
  }

  /** The token's principal, and its role in each scope. */
  me(options: CallOptions = {}): Promise<Schemas["MeShape"]> {
    return this.request("GET", "/me", options);
  }

  /** Store a memory. Its `outcome` is `created`, `duplicate` or `proposed`. */
  remember(text: string, fields: CallOptions & Omit<NewMemory, "text"> = {}): Promise<Written> {
    return this.#post("/memories", { ...fields, text }) as Promise<Written>;
  }

  /** Store up to 1,000 memories. Each gets a result, in order: a memory or `{ error }`. */
  async rememberMany(body: NewMemory[], options: CallOptions = {}): Promise<(Written | Refused)[]> {
    const batch = await this.request("POST", "/memories", { ...options, body });
    return (batch as Schemas["BatchShape"]).results;
  }

  memory(id: string, { subject, ...options }: About = {}): Promise<Memory> {
    return this.request("GET", "/memories/{id}", { ...options, path: { id }, query: { subject } });
  }

  /** Every memory that matches. Only active ones, unless `status` says otherwise. */
  memories({ signal, ...query }: Filters<"/memories"> = {}): AsyncGenerator<Memory, void> {
    return this.list("/memories", { signal, query });
  }

  /** Change the named fields; null clears one. Throws Conflict if `version` is stale. */
  revise(
    id: string,
    { signal, ...body }: Pick<CallOptions, "signal"> & Body<"PATCH", "/memories/{id}">,
  ): Promise<Memory> {
    return this.request("PATCH", "/memories/{id}", { signal, path: { id }, body });
  }

  /** Archive a memory. `restore` brings it back. */
  forget(
    id: string,
    { signal, ...query }: Pick<CallOptions, "signal"> & Query<"DELETE", "/memories/{id}"> = {},
  ): Promise<Memory> {
    return this.request("DELETE", "/memories/{id}", { signal, path: { id }, query });
  }

  restore(id: string, fields: VerbFields<"restore"> = {}): Promise<Memory> {
    return this.#act("restore", id, fields);
  }

  /** Say that a plan or a task still stands, which clears its `changed_causes`. */
  review(id: string, fields: VerbFields<"review"> = {}): Promise<Memory> {
    return this.#act("review", id, fields);
  }

  /** Send `useful`, `wrong` or `stale`; for a skill, `succeeded` or `failed`. */
  feedback(
    id: string,
    signal: Schemas["FeedbackInput"]["signal"],
    { subject, ...options }: About = {},
  ): Promise<Memory> {
    const parts = { ...options, path: { id }, query: { subject }, body: { signal } };
    return this.request("POST", "/memories/{id}/feedback", parts);
  }

  /** Search memories, messages and documents. */
  recall(query: string, fields: Fields<"/recall", "query"> = {}): Promise<Recalled> {
    return this.#post("/recall", { ...fields, query });
  }

  /** A short answer with citations. `answered` is false if nothing is known. */
  ask(question: string, fields: Fields<"/ask", "question"> = {}): Promise<Reply<"POST", "/ask">> {
    return this.#post("/ask", { ...fields, question });
  }

  /** What a newcomer needs, as `sections`, and as `text` within `budget` tokens. */
  overview({ signal, ...query }: Filters<"/overview"> = {}): Promise<Reply<"GET", "/overview">> {
    return this.request("GET", "/overview", { signal, query });
  }

  /** What changed in a `period` such as "last month", by default the last seven days. */
  digest({ signal, ...query }: Filters<"/digest"> = {}): Promise<Reply<"GET", "/digest">> {
    return this.request("GET", "/digest", { signal, query });
  }

  /** For admins: actions stopped, lessons and notices delivered, and captured notes kept. */
  impact({ signal, ...query }: Filters<"/impact"> = {}): Promise<Reply<"GET", "/impact">> {
    return this.request("GET", "/impact", { signal, query });
  }

  /** Pass a row's `question` to `ask` for its answer. */
  pinnedQuestions({ signal, ...query }: Filters<"/questions"> = {}): AsyncGenerator<
    Row<"/questions">,
    void
  > {
    return this.list("/questions", { signal, query });
  }

  /** Its `url` is a page whose answer stays up to date. */
  pinQuestion(
    question: string,
    fields: Fields<"/questions", "question"> = {},
  ): Promise<Reply<"POST", "/questions">> {
    return this.#post("/questions", { ...fields, question });
  }

  async unpinQuestion(id: string, options: CallOptions = {}): Promise<void> {
    await this.request("DELETE", "/questions/{id}", { ...options, path: { id } });
  }

  /** Ask whether a plan, a command or a `{ tool, input }` breaks a rejection or a constraint. */
  check(
    action: Body<"POST", "/check">["action"],
    fields: Fields<"/check", "action"> = {},
  ): Promise<Checked> {
    return this.#post("/check", { ...fields, action });
  }

  /** What an agent should know before a task, as text within a token budget. */
  context(task?: string, fields: Fields<"/context", "task"> = {}): Promise<Context> {
    return this.#post("/context", { ...fields, task });
  }

  /** What has changed since this session was served. Each notice is given once. */
  async notices(fields: Fields<"/notices"> = {}): Promise<Notice[]> {
    return (await this.#post("/notices", fields)).notices;
  }

  /** Append to the conversation with this key. Known message ids are skipped. */
  addMessages(
    key: string,
    messages: NewMessage[],
    fields: Fields<"/conversations/{key}/messages", "messages"> = {},
  ): Promise<Schemas["AddedShape"]> {
    return this.#post("/conversations/{key}/messages", { ...fields, messages }, { path: { key } });
  }

  /** Run extraction now, and return all the memories extracted from the conversation. */
  async flush(key: string, { subject, ...options }: About = {}): Promise<Memory[]> {
    const parts = { path: { key }, query: { subject } };
    return (await this.#post("/conversations/{key}/flush", options, parts)).memories;
  }

  /** The open tasks, oldest first. With `claimed: false`, only those that nobody holds. */
  tasks({ signal, ...query }: Filters<"/tasks"> = {}): AsyncGenerator<Memory, void> {
    return this.list("/tasks", { signal, query });
  }

  /** Take a lease on a task. Throws Conflict, which names the holder, if it is held. */
  claim(id: string, fields: VerbFields<"claim"> = {}): Promise<Claim> {
    return this.#act("claim", id, fields);
  }

  /** Hold the task for `seconds` from now. Throws Conflict if the claim was lost. */
  renew(id: string, fields: VerbFields<"renew"> = {}): Promise<Claim> {
    return this.#act("renew", id, fields);
  }

  /** Give a task back, with a note for the next claimant. A person may release any claim. */
  release(id: string, fields: VerbFields<"release"> = {}): Promise<Memory> {
    return this.#act("release", id, fields);
  }

  /** End a task or a question, or lift a rule. A task's holder passes its claim's id. */
  resolve(id: string, fields: VerbFields<"resolve"> = {}): Promise<Memory> {
    return this.#act("resolve", id, fields);
  }

  /** The events so far, oldest first. `watch` also waits for new ones. */
  events({ signal, ...query }: Filters<"/events"> = {}): AsyncGenerator<Event, void> {
    return this.list("/events", { signal, query });
  }

  /** The cursor of the present moment. */
  async latestCursor(options: CallOptions = {}): Promise<string> {
    return (await this.request("GET", "/events", { ...options, query: { after: "now" } })).cursor;
  }

  /** Events after a cursor, or from when this resolves. Reconnects without loss or repeats. */
  async watch({ after, signal }: { after?: string; signal?: AbortSignal } = {}): Promise<
    AsyncGenerator<Event, void>
  > {
    // "now" would move with every reconnection, and skip what happened in between.
    const cursor = after && after !== "now" ? after : await this.latestCursor({ signal });
    return follow(this.#connection, cursor, signal);
  }

  #act<V extends Verb>(verb: V, id: string, { subject, ...fields }: About) {
    const route = `/memories/{id}/${verb}` as const;
    return this.#post(route, fields, { path: { id }, query: { subject } });
  }

  #post<P extends PathFor<"POST">, F extends CallOptions>(
    route: P,
    { idempotencyKey, signal, ...body }: F,
    parts: Pick<Call, "path" | "query"> = {},
  ): Promise<Reply<"POST", P>> {
    return this.#send({ ...parts, method: "POST", route, body, idempotencyKey, signal });
  }

  #send<T>(call: Call): Promise<T> {
    return send(this.#connection, call) as Promise<T>;
  }
}
