// The server: one Durable Object, whose log has the notes of every device.

import { LogObject } from "fencelog/cloudflare";
import type { Access } from "fencelog/http";

export class Board extends LogObject {
  /** Anyone may read the notes and add to them, and nothing else. A real app checks who made the request here. */
  protected authorize(_request: Request, access: Access): boolean {
    return access.action !== "admin" && "topic" in access && access.topic === "notes";
  }
}

interface Env {
  BOARDS: { getByName(name: string): { fetch(request: Request): Promise<Response> } };
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (new URL(request.url).pathname !== "/log") return new Response("Not found", { status: 404 });
    return env.BOARDS.getByName("everyone").fetch(request);
  },
};
