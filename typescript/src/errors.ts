import type { Problem } from "./types.js";

interface Details {
  status?: number;
  problem?: Partial<Problem>;
  cause?: unknown;
}

/** The base class. `status` is undefined if there was no response; `problem` is its JSON body. */
export class TeamloreError extends Error {
  readonly status: number | undefined;
  readonly problem: Partial<Problem>;
  readonly code: string | undefined;

  constructor(message: string, { status, problem = {}, ...options }: Details = {}) {
    super(message, options);
    this.name = new.target.name;
    this.status = status;
    this.problem = problem;
    this.code = problem.code;
  }
}

/** The server's address, the token or another setting is missing or malformed. */
export class NotConfigured extends TeamloreError {}
/** 400: the input is wrong, and the message says how. */
export class BadRequest extends TeamloreError {}
/** 401: the token is unknown, expired or revoked. */
export class Unauthorized extends TeamloreError {}
/** 403: the caller sees the object but may not do this to it. */
export class Forbidden extends TeamloreError {}
/** 404: the object does not exist, or is hidden from the caller. */
export class NotFound extends TeamloreError {}
/** 409: a stale version, a name that is taken, or a task that somebody else holds. */
export class Conflict extends TeamloreError {}
/** 413: send less at a time. */
export class TooLarge extends TeamloreError {}
/** 429: too many requests. */
export class RateLimited extends TeamloreError {
  /** The wait that the server asks for, in seconds. */
  retryAfter: number | undefined;
}
/** The server, or its database, cannot be reached just now. */
export class Unavailable extends TeamloreError {}
/** 503: the server was too busy to start the request, so it is safe to send again. */
export class Overloaded extends Unavailable {
  /** The wait that the server asks for, in seconds. */
  retryAfter = 1;
}
/** The server failed, or what answered is not a Teamlore server. */
export class ServerError extends TeamloreError {}

const BY_STATUS: Record<number, typeof TeamloreError> = {
  400: BadRequest,
  401: Unauthorized,
  403: Forbidden,
  404: NotFound,
  409: Conflict,
  413: TooLarge,
  429: RateLimited,
  502: Unavailable,
  503: Unavailable,
  504: Unavailable,
};

/** Whether the server did nothing, and asked for the request to come again later. */
export function wasTurnedAway(error: unknown): error is RateLimited | Overloaded {
  return error instanceof RateLimited || error instanceof Overloaded;
}

/** The error for a reply that is not a success. */
export function errorFor(status: number, body: string, headers?: Headers): TeamloreError {
  const target = headers?.get("Location");
  if (target && status < 400) {
    const message = `The server redirects to ${target}. Use the address that it redirects to.`;
    return new ServerError(message, { status });
  }
  const problem = parseProblem(body);
  const fallback = `The server answered ${status} with no explanation. Is its address right?`;
  const isOverloaded = status === 503 && problem.code === "overloaded";
  const kind = isOverloaded ? Overloaded : (BY_STATUS[status] ?? ServerError);
  const error = new kind(String(problem.detail || fallback), { status, problem });
  const wait = headers?.get("Retry-After") ?? "";
  if (wasTurnedAway(error) && /^\d+$/.test(wait)) error.retryAfter = Number(wait);
  return error;
}

function parseProblem(body: string): Partial<Problem> {
  try {
    const problem = JSON.parse(body);
    return problem?.constructor === Object ? problem : {};
  } catch {
    return {};
  }
}
