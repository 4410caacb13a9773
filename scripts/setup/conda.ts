import { existsSync } from "node:fs";
import { join } from "node:path";
import { run } from "../command.ts";
import { cache } from "../paths.ts";
import { type Installer, program } from "./tool.ts";

/** Packages from conda-forge, in a folder of the cache. */
export interface Environment extends Installer {
  path(name: string): string;
}

export function condaEnvironment(folder: string, packages: string[]): Environment {
  const prefix = join(cache, folder);
  return {
    through: "micromamba",
    path: (name) => program(join(prefix, "bin"), name),
    install() {
      const verb = existsSync(join(prefix, "conda-meta")) ? "install" : "create";
      const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
      return run("micromamba", [verb, ...flags, ...packages], { aside: true });
    },
  };
}

/** Everything that conda-forge has of the toolchain. It is prebuilt, so it is the first choice where it can be had. */
export const toolchain = condaEnvironment("conda", [
  "rust=1.96.0",
  "rust-std-wasm32-unknown-unknown=1.96.0",
  "wasm-pack",
  "geckodriver",
  "nodejs=24",
]);
