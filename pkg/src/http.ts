// A log over HTTP, at both ends. Neither loads any wasm: `serve` uses that of the log it is given.

export { type ErrorCode, LogError } from "./error.js";
export type { Access } from "./http/access.js";
export { type ConnectOptions, connect } from "./http/connect.js";
export { deny, type ServeOptions, serve } from "./http/serve.js";
export { bytes, json, text } from "./records/codecs.js";
