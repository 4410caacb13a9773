import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipAsync } from "@gfx/zopfli";
import { ask, run, runPackaged } from "../command.ts";
import { Failure } from "../failure.mjs";
import { provideWasmPack, WASM_TARGET } from "../setup/rust.ts";
import { factoryDeclarations, factorySource } from "./glue.ts";
import { type Crate, notices } from "./notices.ts";
import type { Files, Stage } from "./stage.ts";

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

export const wasm: Stage = {
  name: "wasm",
  inputs: [
    "src",
    "Cargo.toml",
    "Cargo.lock",
    "scripts/build/wasm.ts",
    "scripts/build/glue.ts",
    "scripts/build/notices.ts",
    "node_modules/binaryen/package.json",
  ],
  output: "pkg/wasm",
  async make(workspace) {
    await provideWasmPack();
    const files: Files = new Map([["NOTICES.txt", notices(crates())]]);
    for (const variant of VARIANTS) {
      for (const [name, contents] of await compile(variant, workspace)) files.set(join(variant.folder, name), contents);
    }
    return files;
  },
};

async function compile({ name, features }: Variant, workspace: string): Promise<Files> {
  const flags = ["--mode=no-install", "--target=bundler", "--no-pack", "--no-opt", `--out-name=${name}`];
  const cargoFlags = ["--locked", "--no-default-features", `--features=${features.join(",")}`];
  await run("cargo", ["fetch", "--quiet", "--locked", "--target", WASM_TARGET], { aside: true });
  await run("wasm-pack", ["--log-level=error", "build", ...flags, "--out-dir", workspace, "--", ...cargoFlags], {
    env: { CARGO_ENCODED_RUSTFLAGS: pathRemappings().join("\x1f") },
    aside: true,
  });

  const output = (suffix: string) => join(workspace, name + suffix);
  await runPackaged("binaryen", "wasm-opt", ["-Os", "--strip-producers", output("_bg.wasm"), "-o", output(".wasm")]);

  const module = readFileSync(output(".wasm"));
  // Zopfli's gzip is 4 kB smaller than zlib's best.
  const gzipped = await gzipAsync(module, { numiterations: 1 });
  return new Map<string, string | Uint8Array>([
    [`${name}.wasm`, module],
    [`${name}.d.wasm.ts`, "declare const compiled: WebAssembly.Module;\nexport default compiled;\n"],
    ["glue.js", await factorySource(readFileSync(output("_bg.js"), "utf8"), `./${name}_bg.js`)],
    ["glue.d.ts", factoryDeclarations(readFileSync(output(".d.ts"), "utf8"))],
    ["inline.js", `export const base64 = "${Buffer.from(gzipped).toString("base64")}";\n`],
    ["inline.d.ts", "/** The wasm, gzipped. */\nexport const base64: string;\n"],
  ]);
}

function crates(): Crate[] {
  const metadata = ask("cargo", ["metadata", "--format-version=1", "--all-features", "--filter-platform", WASM_TARGET]);
  if (!metadata) throw new Failure("Cannot list the crate's sources. Run `cargo metadata` to see why.");
  return JSON.parse(metadata).packages;
}

/** Panic messages name source files. These flags cut off the part of each path that belongs to the build machine. */
function pathRemappings(): string[] {
  const registries = crates().flatMap((crate) => (crate.source ? dirname(dirname(crate.manifest_path)) : []));
  const folders = new Set([ask("rustc", ["--print", "sysroot"]) ?? [], registries].flat());
  return [...folders].map((folder) => `--remap-path-prefix=${folder}=`);
}
