import { compiledCrate } from "./crate.ts";
import { provideRust } from "./rust.ts";
import { provideOnPath } from "./tool.ts";

/** Puts Rust on the PATH, and a subcommand of cargo's at exactly this version. */
export async function provideSubcommand(name: string, version: string): Promise<void> {
  await provideRust();
  const crate = compiledCrate(`cargo-${name}`, version);
  await provideOnPath({
    name: `cargo-${name} ${version}`,
    candidates: () => [crate.path],
    installers: [crate],
    advice: "Compiling it needs a C compiler.",
  });
}
