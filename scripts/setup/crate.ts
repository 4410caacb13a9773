import { join } from "node:path";
import { run } from "../command.ts";
import { cache } from "../paths.ts";
import { type Installer, program } from "./tool.ts";

/** A program that cargo compiles into a folder of the cache. */
export function compiledCrate(crate: string, version: string, name = crate): Installer & { path: string } {
  const folder = join(cache, `${name}-${version}`);
  return {
    through: "cargo",
    path: program(join(folder, "bin"), name),
    install() {
      console.error("This compiles it, which takes a few minutes, once.");
      const parameters = ["install", "--quiet", crate, "--version", version, "--root", folder];
      // With the crate's own lockfile in reserve, a dependency that now needs a newer Rust cannot stop us.
      return run("cargo", parameters, { aside: true }).catch(() =>
        run("cargo", [...parameters, "--locked"], { aside: true }),
      );
    },
  };
}
