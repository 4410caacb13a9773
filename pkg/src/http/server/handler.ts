// What every handler does around its own protocol: CORS, bounded reading of bodies, the app's rules, and errors.

import type { Log } from "../../api/log.js";
import { type Emit, emitter } from "../../base/events.js";
import type { LogHandle } from "../../client/log.js";
import { Packed } from "../../records/pack.js";
import { Body, checkSize } from "../protocol/body.js";
import { WriteRules } from "./accept/write-rules.js";
import { type CorsOptions, corsHeaders } from "./cors.js";
import { type ErrorFormat, errorReply } from "./error-reply.js";
import { releaseGrownHeap } from "./limits/heap.js";
import { InFlight, type Share } from "./limits/in-flight.js";
import { linger } from "./linger.js";
import type { HandlerOptions, Limits } from "./options.js";

/** How long a client may be silent in the middle of a body. */
const STALL_MS = 30_000;
const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

/** A request that is being served. */
export interface HandlerContext {
  request: Request;
  emit: Emit;
  /** The whole body, or TOO_LARGE as soon as it is known to pass `limitBytes`. For a client that is authorized. */
  readBody(limitBytes: number): Promise<Uint8Array>;
  /** The records to store in place of `records`. Throws if `accept` or `limits.storedBytes` refuses them. */
  admit(log: Log, topic: string, records: Packed): Promise<Packed>;

  /** What `readBody` and `admit` are made of, for a protocol that reads and decides a request part by part. */
  body: Body;
  share: Share;
  rules: WriteRules;
  limits: Limits;
}

export interface Protocol extends CorsOptions {
  /** Is given every request but a preflight. */
  answer(context: HandlerContext): Promise<Response>;
  /** The reply for what `answer` threw. Default: that of the JSON routes. */
  errorReply?: ErrorFormat;
}

/** A handler that never rejects. `options` have passed HANDLER_OPTIONS. */
export function handlerOf(options: HandlerOptions, protocol: Protocol): (request: Request) => Promise<Response> {
  const { origins = [], limits = {} } = options;
  const emit = emitter(options.onEvent);
  const inFlight = new InFlight(limits.inFlightBytes);

  function contextOf(request: Request): HandlerContext {
    if (request.bodyUsed) throw new Error("Something has read the request's body. Pass the request on unread.");
    const body: Body = new Body(streamOf(request), STALL_MS, (bytes) => share.reserve(bytes));
    const share = inFlight.share(request, body);
    const rules = new WriteRules(request, options, emit);
    const readBody = async (limitBytes: number) => {
      const declaredBytes = declaredLength(request);
      checkSize("The body", declaredBytes, limitBytes);
      return body.rest(limitBytes, declaredBytes);
    };
    const admit = async (log: Log, topic: string, { bytes, count }: Packed) => {
      const { backend } = (log as LogHandle).context;
      releaseGrownHeap(backend, bytes.length);
      const verdict = await rules.apply(backend, topic, bytes);
      if ("code" in verdict) throw verdict;
      return new Packed(verdict, count);
    };
    return { request, emit, readBody, admit, body, share, rules, limits };
  }

  return async (request) => {
    let response: Response;
    let context: HandlerContext | undefined;
    try {
      context = contextOf(request);
      response = request.method === "OPTIONS" ? new Response(null, { status: 204 }) : await protocol.answer(context);
    } catch (thrown) {
      response = errorReply(thrown, emit, { format: protocol.errorReply });
    }
    context?.share.release();
    for (const [name, value] of Object.entries(HEADERS)) {
      if (!response.headers.has(name)) response.headers.set(name, value);
    }
    for (const [name, value] of Object.entries(corsHeaders(origins, request, protocol))) {
      response.headers.append(name, value);
    }
    return context ? linger(response, context.body) : response;
  };
}

/** 0 if the request does not say. */
export function declaredLength({ headers }: Request): number {
  return Number(headers.get("content-length")) || 0;
}

/** Firefox's requests have no `body`. A server runs there in a page's own tests, and in the demo. */
function streamOf(request: Request): ReadableStream<Uint8Array> | null {
  if (request.body !== undefined) return request.body;
  return new ReadableStream({
    async start(stream) {
      stream.enqueue(new Uint8Array(await request.arrayBuffer()));
      stream.close();
    },
  });
}
