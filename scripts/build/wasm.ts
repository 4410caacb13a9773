import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipAsync } from "@gfx/zopfli";
import { ask, run, runPackaged } from "../command.ts";
import { Failure } from "../failure.mjs";
import { scratch } from "../paths.ts";
import { provideWasmBindgen, WASM_TARGET } from "../setup/rust.ts";
import { cutCrcTable } from "./crc-table.ts";
import { factoryDeclarations, factorySource } from "./glue.ts";
import { type Crate, notices } from "./notices.ts";
import { type Files, refresh, type Stage } from "./stage.ts";

/** One compilation of the crate: `<name>.wasm`, with its `glue.js` and `inline.js` in `folder` under pkg/wasm. */
interface Variant {
  name: string;
  folder: string;
  features: string[];
}

const VARIANTS: Variant[] = [
  { name: "engine", folder: ".", features: ["engine"] },
  { name: "kafka", folder: "kafka", features: ["kafka"] },
];

/** Small functions look alike, so the wasm gzips better if those that have one caller stay apart from it. */
const WASM_OPT = ["-Oz", "--one-caller-inline-max-function-size=30", "--strip-producers", "--strip-target-features"];

/** This stage's own code, and the version of wasm-opt. */
const RECIPE = [
  "scripts/build/wasm.ts",
  "scripts/build/crc-table.ts",
  "scripts/build/glue.ts",
  "scripts/build/notices.ts",
  "node_modules/binaryen/package.json",
];

export const wasm: Stage = {
  name: "wasm",
  inputs: ["src", "Cargo.toml", "Cargo.lock", ...RECIPE],
  output: "pkg/wasm",
  async make(workspace) {
    await provideWasmBindgen();
    await run("cargo", ["fetch", "--quiet", "--locked", "--target", WASM_TARGET], { aside: true });
    const metadata = cargoMetadata();
    const files: Files = new Map([["NOTICES.txt", notices(metadata.packages)]]);
    for (const variant of VARIANTS) {
      const compiled = join(workspace, variant.name);
      await compile(variant, metadata, compiled);
      // A stage of its own, since most changes to src/ leave one of the variants as it was.
      const output = join(scratch, "optimised", variant.name);
      const make = (folder: string) => optimise(variant.name, compiled, folder);
      await refresh({ name: `optimise-${variant.name}`, inputs: [compiled, ...RECIPE], output, make });
      for (const name of readdirSync(output)) files.set(join(variant.folder, name), readFileSync(join(output, name)));
    }
    return files;
  },
};

async function compile({ name, features }: Variant, metadata: Metadata, folder: string): Promise<void> {
  // Cargo.toml does not list the cdylib, since cargo skips link-time optimisation if it makes an rlib beside one.
  const only = ["--lib", "--crate-type=cdylib", "--no-default-features", `--features=${features.join(",")}`];
  await run("cargo", ["rustc", "--release", "--locked", "--target", WASM_TARGET, ...only], {
    env: { CARGO_ENCODED_RUSTFLAGS: pathRemappings(metadata.packages).join("\x1f") },
    aside: true,
  });
  const module = join(metadata.target_directory, WASM_TARGET, "release/fencelog.wasm");
  const flags = ["--target=bundler", "--remove-name-section", `--out-name=${name}`, `--out-dir=${folder}`];
  await run("wasm-bindgen", [...flags, module], { aside: true });
}

async function optimise(name: string, compiled: string, workspace: string): Promise<Files> {
  const input = (suffix: string) => join(compiled, name + suffix);
  const output = join(workspace, `${name}.wasm`);
  const unoptimised = readFileSync(input("_bg.wasm"));
  const setUp = cutCrcTable(unoptimised);
  writeFileSync(output, unoptimised);
  await runPackaged("binaryen", "wasm-opt", [...WASM_OPT, output, "-o", output]);

  const module = readFileSync(output);
  // Zopfli's gzip is 4 kB smaller than zlib's best.
  const gzipped = await gzipAsync(module, { numiterations: 1 });
  return new Map<string, string | Uint8Array>([
    [`${name}.wasm`, module],
    [`${name}.d.wasm.ts`, "declare const compiled: WebAssembly.Module;\nexport default compiled;\n"],
    ["glue.js", await factorySource(readFileSync(input("_bg.js"), "utf8"), `./${name}_bg.js`, setUp)],
    ["glue.d.ts", factoryDeclarations(readFileSync(input(".d.ts"), "utf8"))],
    ["inline.js", `export const base64 = "${Buffer.from(gzipped).toString("base64")}";\n`],
    ["inline.d.ts", "/** The wasm, gzipped. */\nexport const base64: string;\n"],
  ]);
}

interface Metadata {
  packages: Crate[];
  target_directory: string;
}

function cargoMetadata(): Metadata {
  const metadata = ask("cargo", ["metadata", "--format-version=1", "--all-features", "--filter-platform", WASM_TARGET]);
  if (!metadata) throw new Failure("Cannot list the crate's sources. Run `cargo metadata` to see why.");
  return JSON.parse(metadata);
}

/** Panic messages name source files. These flags cut off the part of each path that belongs to the build machine. */
function pathRemappings(crates: Crate[]): string[] {
  const registries = crates.flatMap((crate) => (crate.source ? dirname(dirname(crate.manifest_path)) : []));
  const folders = new Set([ask("rustc", ["--print", "sysroot"]) ?? [], registries].flat());
  return [...folders].map((folder) => `--remap-path-prefix=${folder}=`);
}
