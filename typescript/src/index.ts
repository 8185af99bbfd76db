export { Teamlore } from "./client.js";
export type { Settings } from "./client.js";
export {
  BadRequest,
  Conflict,
  Forbidden,
  NotConfigured,
  NotFound,
  Overloaded,
  RateLimited,
  ServerError,
  TeamloreError,
  TooLarge,
  Unauthorized,
  Unavailable,
} from "./errors.js";
export type { components, paths } from "./schema.js";
export type * from "./types.js";
