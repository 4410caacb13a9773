// examples/edge, started with its one command.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify, stripVTControlCharacters } from "node:util";
import { connect } from "fencelog/http";
import { root } from "../../scripts/paths.ts";
import { refused } from "../conformance/assert.ts";
import { values } from "../conformance/records.ts";
import { freshPath } from "./files.ts";

const EXAMPLE = join(root, "examples/edge");
/** So that wrangler reaches for no network. */
const env = {
  ...process.env,
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_SEND_METRICS: "false",
};

async function run(program: string, ...parameters: string[]): Promise<string> {
  const ran = promisify(execFile)(program, parameters, { cwd: EXAMPLE, env });
  return (await ran.catch((error) => assert.fail(`${error.message}\n${error.stdout}`))).stdout;
}

const flags = ["--ip=127.0.0.1", "--port=0", "--inspector-port=0", `--persist-to=${freshPath()}`];
// In a process group of its own, so that npm, wrangler and workerd can be ended together.
const server = spawn("npm", ["run", "edge", "--", ...flags], { cwd: root, env, detached: true, stdio: "pipe" });
const closed = once(server, "close");
const url = await new Promise<string>((resolve, reject) => {
  let output = "";
  closed.then(() => reject(new Error(`The example ended before it was ready:\n${output}`)), reject);
  for (const stream of [server.stdout, server.stderr]) {
    stream.on("data", (text) => {
      output += text;
      const address = stripVTControlCharacters(output).match(/Ready on (http:\/\/127\.0\.0\.1:\d+)\D/)?.[1];
      if (address) resolve(address);
    });
  }
});
after(async () => {
  process.kill(-Number(server.pid));
  await closed;
});

const bearing = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });
const admin = bearing("local-secret");
const memberOf = async (tenant: string) => bearing(await (await fetch(`${url}/${tenant}/token`, admin)).text());

test("the commands in its README publish and read", async () => {
  const commands = readFileSync(join(EXAMPLE, "README.md"), "utf8").match(/```sh\n(TOKEN=.*?)```/s)?.[1] ?? "";
  const printed = await run("sh", "-ec", commands.replaceAll("http://localhost:8787", url));
  assert.match(printed, /"nextOffset":1}{"records":\[{"offset":0,.*"value":{"total":12}/);
});

test("each tenant has its own log, which only its token opens", async () => {
  const [north, south] = [await memberOf("north"), await memberOf("south")];
  await using first = await connect(`${url}/north`, north);
  await using second = await connect(`${url}/south`, south);
  await (await first.topic("orders")).publish({ value: "north's" });
  assert.deepEqual(
    [await values(await first.topic("orders")), await values(await second.topic("orders"))],
    [["north's"], []],
  );
  for (const options of [south, {}]) await refused(connect(`${url}/north`, options), "UNAUTHORIZED");
});

test("a member cannot administer, whatever role it claims", async () => {
  const { headers } = await memberOf("east");
  await using member = await connect(`${url}/east`, { headers: { ...headers, "x-role": "admin" } });
  await refused(member.deleteTopic("orders"), "UNAUTHORIZED");
  await using owner = await connect(`${url}/east`, admin);
  await owner.deleteTopic("orders");
});

test("it fits Cloudflare's own types, and wrangler would deploy it", async () => {
  await run("npm", "run", "types");
  await run(join(root, "node_modules/.bin/tsc"), "--project", ".");
  const printed = await run("npm", "exec", "--no", "--", "wrangler", "deploy", "--dry-run", `--outdir=${freshPath()}`);
  assert.match(printed, /Total Upload.*TENANTS/s);
});
