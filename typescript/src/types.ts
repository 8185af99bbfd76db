/** The types of requests and replies, all derived from the OpenAPI document. */

import type { components, paths } from "./schema.js";

export type Schemas = components["schemas"];
export type Checked = Schemas["CheckShape"];
export type Claim = Schemas["ClaimShape"];
export type Context = Schemas["ContextShape"];
export type Event = Schemas["EventShape"];
export type Memory = Schemas["MemoryShape"];
export type NewMemory = Schemas["MemoryInput"];
export type NewMessage = Schemas["MessageInput"];
export type Notice = Schemas["NoticeShape"];
export type Problem = Schemas["ProblemShape"];
export type Recalled = Schemas["RecallShape"];
export type Refused = Schemas["RefusedShape"];
export type Written = Schemas["WrittenShape"];

export type Method = "GET" | "POST" | "PATCH" | "DELETE";
export type Path = keyof paths;
type Operation<M extends Method, P extends Path> = NonNullable<paths[P][Lowercase<M>]>;

/** The paths that take a method. */
export type PathFor<M extends Method> = {
  [P in Path]: [Operation<M, P>] extends [never] ? never : P;
}[Path];

type Part<T, Name extends string> = T extends { [_ in Name]?: infer Value }
  ? NonNullable<Value>
  : never;
type Parameters<M extends Method, P extends Path> = Part<Operation<M, P>, "parameters">;
type Content<T> = T extends { content: infer ByType } ? ByType[keyof ByType] : undefined;
// In a query string, one value is a list of one.
type OneOrMany<T> = T extends (infer Item)[] ? Item | readonly Item[] : T;
type Loosened<T> = { [Name in keyof T]: OneOrMany<T[Name]> };
type Success<Responses> = Responses[keyof Responses & (200 | 201 | 202 | 204)];

export type Query<M extends Method, P extends Path> = Loosened<Part<Parameters<M, P>, "query">>;
export type Body<M extends Method, P extends Path> = Content<Part<Operation<M, P>, "requestBody">>;
export type Reply<M extends Method, P extends Path> = Content<
  Success<Part<Operation<M, P>, "responses">>
>;

/** The paths that list in pages, and one row of such a list. */
export type ListPath = {
  [P in PathFor<"GET">]: Reply<"GET", P> extends { results: unknown[] } ? P : never;
}[PathFor<"GET">];
export type Row<P extends ListPath> =
  Reply<"GET", P> extends { results: (infer Item)[] } ? Item : never;

export interface CallOptions {
  /** For a POST. Give your own to stay safe across restarts of your program. */
  idempotencyKey?: string;
  /** Ends the call and its retries, which then throws the signal's reason. */
  signal?: AbortSignal;
}

// Absent if the route has no such part, and optional if all of its fields are.
type Field<Name extends string, T> = [T] extends [never]
  ? { [_ in Name]?: never }
  : {} extends T
    ? { [_ in Name]?: T }
    : { [_ in Name]: T };

export type RequestParts<M extends Method, P extends Path> = CallOptions &
  Field<"path", Part<Parameters<M, P>, "path">> &
  Field<"query", Query<M, P>> &
  Field<"body", Body<M, P>>;

export type RequestArguments<M extends Method, P extends Path> =
  {} extends RequestParts<M, P> ? [parts?: RequestParts<M, P>] : [parts: RequestParts<M, P>];
