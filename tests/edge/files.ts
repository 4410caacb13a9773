import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folder = mkdtempSync(join(tmpdir(), "fencelog-edge-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
let count = 0;

/** Where there is no file yet. */
export function freshPath(): string {
  return join(folder, `${count++}.db`);
}
