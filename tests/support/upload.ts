// An HTTP client that reads nothing until it has sent its whole request, as Python's and many others do.

import { connect } from "node:net";
import { promisify } from "node:util";

const ZEROS = new Uint8Array(1 << 20);

/** Posts `bytes` zeros, and gives the status of the error that comes back, and its code. */
export async function upload(url: string, headers: Record<string, string>, bytes: number): Promise<[number, string]> {
  const { host, hostname, port, pathname, search } = new URL(url);
  const socket = connect(Number(port), hostname).pause();
  // A write that fails reports it too.
  socket.on("error", () => {});
  const write = promisify<string | Uint8Array, void>(socket.write.bind(socket));
  try {
    const fields = Object.entries({ host, "content-length": bytes, ...headers }).map((field) => field.join(": "));
    await write([`POST ${pathname}${search} HTTP/1.1`, ...fields, "", ""].join("\r\n"));
    for (let left = bytes; left > 0; left -= ZEROS.length) await write(ZEROS.subarray(0, left));
    let reply = "";
    for await (const piece of socket) {
      reply += piece;
      const [head, body = ""] = reply.split("\r\n\r\n");
      if (body.length !== Number(head?.match(/^content-length: (\d+)/im)?.[1])) continue;
      return [Number(reply.split(" ")[1]), JSON.parse(body).error.code];
    }
    throw new Error(`The connection ended after ${JSON.stringify(reply)}`);
  } finally {
    socket.destroy();
  }
}
