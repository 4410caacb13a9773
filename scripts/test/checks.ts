import { join } from "node:path";
import { main as build } from "../build.ts";
import { run, runPackaged } from "../command.ts";
import { root } from "../paths.ts";
import { installPackages } from "../setup/packages.mjs";
import { provideComponent, provideRust, WASM_TARGET } from "../setup/rust.ts";
import { bundleHost, testInBrowsers } from "./wasm.ts";

/** A part of `npm test`. It gets what it needs by itself, so that it can be run alone. */
export interface Step {
  name: string;
  run(): Promise<void>;
}

/** A workspace of its own. */
const FUZZ = "--manifest-path=fuzz/Cargo.toml";

/** The steps that are not folders of `.test.ts` files. */
export const checks: Step[] = [
  {
    name: "rustfmt",
    async run() {
      await provideComponent("rustfmt");
      await run("cargo", ["fmt", "--check"]);
      await run("cargo", ["fmt", "--check", FUZZ]);
    },
  },
  {
    name: "biome",
    run: () => runPackaged("@biomejs/biome", "biome", ["ci", "--error-on-warnings"]),
  },
  {
    name: "clippy",
    async run() {
      await provideComponent("clippy");
      await bundleHost();
      for (const target of [[], ["--target", WASM_TARGET]]) {
        await run("cargo", [
          "clippy",
          "--locked",
          "--all-targets",
          "--all-features",
          ...target,
          "--",
          "-D",
          "warnings",
        ]);
      }
      // Without libFuzzer's C++, and beside what has just been checked.
      const cheaply = ["--no-default-features", `--target-dir=${process.env.CARGO_TARGET_DIR ?? "target"}`];
      await run("cargo", ["clippy", "--locked", FUZZ, ...cheaply, "--", "-D", "warnings"]);
    },
  },
  { name: "build", run: build },
  {
    name: "tsc",
    async run() {
      await build();
      installPackages(join(root, "bench/peers"), ["--ignore-scripts"]);
      for (const project of ["pkg", ".", "bench", "fuzz/http"])
        await runPackaged("typescript", "tsc", ["--project", project]);
    },
  },
  {
    name: "core",
    async run() {
      await provideRust();
      await run("cargo", ["test", "--locked", "--all-features"]);
    },
  },
  { name: "wasm", run: testInBrowsers },
];
