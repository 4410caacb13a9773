// Runs peer.py, in a Python environment that is installed into the cache when it is first needed.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ask, run } from "../../scripts/command.ts";
import { cache } from "../../scripts/paths.ts";
import { condaEnvironment } from "../../scripts/setup/conda.ts";
import { program, provide } from "../../scripts/setup/tool.ts";

const REQUIREMENTS = join(import.meta.dirname, "requirements.txt");
const name = `kafka-python-${createHash("sha256").update(readFileSync(REQUIREMENTS)).digest("hex").slice(0, 8)}`;
const venv = join(cache, name);
const inVenv = program(join(venv, "bin"), "python");
const conda = condaEnvironment("python", ["python=3.12"]);

async function installWith(python: string): Promise<void> {
  await run(python, ["-m", "venv", "--clear", venv], { aside: true });
  await run(inVenv, ["-m", "pip", "install", "--quiet", "--requirement", REQUIREMENTS], { aside: true });
}

const python = await provide({
  name: "kafka-python",
  candidates: () => [inVenv],
  accepts: (path) => ask(path, ["-c", "import kafka, lz4, snappy, zstandard"]) !== undefined,
  installers: [
    { through: "python3", install: () => installWith("python3") },
    { through: conda.through, install: () => conda.install().then(() => installWith(conda.path("python"))) },
  ],
  advice: "Install Python 3 with its venv module (python3-venv on Debian), or micromamba.",
});

export function peer<T>(command: "read" | "write", input: string | Uint8Array): T {
  const options = { input, encoding: "utf8", maxBuffer: 256 << 20 } as const;
  return JSON.parse(execFileSync(python, [join(import.meta.dirname, "peer.py"), command], options));
}
