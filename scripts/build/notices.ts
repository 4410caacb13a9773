// The licences of the crates that are compiled into the wasm files, which ask to travel with them.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ask } from "../command.ts";
import { WASM_TARGET } from "../setup/rust.ts";

export interface Crate {
  name: string;
  version: string;
  source: string | null;
  manifest_path: string;
}

export function notices(crates: Crate[]): string {
  const flags = ["--all-features", "--edges=normal,no-proc-macro", "--prefix=none", "--target", WASM_TARGET];
  const tree = (ask("cargo", ["tree", "--locked", ...flags]) ?? "").split("\n");
  const linked = crates.filter(({ name, version, source }) => source && tree.includes(`${name} v${version}`));
  const sections = linked.map((crate) => `── ${crate.name} ${crate.version} ──\n\n${licenceOf(crate)}\n`);
  return ["The wasm files of fencelog contain code from these crates.\n", ...sections].join("\n");
}

/** Of a choice of licences, the shortest. */
function licenceOf({ manifest_path }: Crate): string {
  const folder = dirname(manifest_path);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  const declared = readFileSync(manifest_path, "utf8").match(/^license = "(.+)"/m)?.[1] ?? "";
  return texts.filter((text) => /copyright|permission/i.test(text)).sort((a, b) => a.length - b.length)[0] ?? declared;
}
