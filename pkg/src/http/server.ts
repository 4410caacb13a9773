// The way of a request through a server: to the binary protocol or the JSON routes, and back out with its headers.

import type { Backend } from "../backend.js";
import * as check from "../check.js";
import { invalid } from "../error.js";
import { BinaryProtocol } from "./binary.js";
import { Body } from "./body.js";
import { checkOrigin, corsHeaders } from "./cors.js";
import { failure } from "./failure.js";
import { hasType, MEDIA_TYPE } from "./message.js";
import { Permit } from "./permit.js";
import { JsonRoutes } from "./routes.js";
import type { ServeOptions } from "./serve.js";

/** How long a client may be silent in the middle of a body. */
const STALL_MS = 30_000;
const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

/** `current` gives the log for each request, which need not be the one that it gave before. */
export function serveFrom(current: () => Promise<Backend>, options: unknown): (request: Request) => Promise<Response> {
  const { authorize, origins = [] } = check.options(options, "The options of serve", {
    authorize: check.callable<ServeOptions["authorize"]>,
    origins: check.listOf(checkOrigin),
  });
  if (!authorize) throw invalid("serve needs `authorize`. To let everyone do everything, pass `() => true`.");
  let served: { backend: Backend; binary: BinaryProtocol; routes: JsonRoutes } | undefined;

  const answer = async (request: Request) => {
    if (request.method === "OPTIONS") return new Response(null, { status: 204 });
    const backend = await current();
    if (served?.backend !== backend) {
      served = { backend, binary: new BinaryProtocol(backend), routes: new JsonRoutes(backend) };
    }
    const permit = new Permit((access) => authorize.call(options, request, access));
    const visit = { request, permit, body: new Body(request.body, STALL_MS) };
    const isBinary = request.method === "POST" && hasType(request, MEDIA_TYPE);
    return (isBinary ? served.binary : served.routes).answer(visit).finally(() => visit.body.close());
  };

  return async (request) => {
    const response = await answer(request).catch(failure);
    for (const [name, value] of Object.entries({ ...HEADERS, ...corsHeaders(origins, request) })) {
      response.headers.set(name, value);
    }
    return response;
  };
}
