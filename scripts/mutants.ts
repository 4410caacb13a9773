import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ask, run } from "./command.ts";
import { Failure } from "./failure.mjs";
import { scratch } from "./paths.ts";
import { provideSubcommand } from "./setup/cargo.ts";

const GOAL_PERCENT = 90;

/** A test binary. The core's spends its time in being built, and the simulator in running. */
const CORE = { name: "core", optLevel: 0 };
const SIMULATOR = { name: "simulator", optLevel: 1 };

/** Runs cargo-mutants on the mutants that its own `filters` choose, such as `--shard 0/8` or `--file src/journal.rs`. */
export async function main(filters: string[]): Promise<void> {
  await provideSubcommand("mutants", "27.1.0");
  const { viable, missed } = await mutate(CORE, filters, []);
  // Only what the core's tests have missed is worth the simulator's time.
  const others = lines(ask("cargo", ["mutants", "--list"]) ?? "").filter((mutant) => !missed.includes(mutant));
  const survivors = missed.length > 0 ? (await mutate(SIMULATOR, ["--iterate"], others)).missed : [];

  const caught = viable - survivors.length;
  console.log(["", ...survivors, `${caught} of ${viable} viable mutants were caught.`].join("\n"));
  if (100 * caught < GOAL_PERCENT * viable) throw new Failure(`That is less than ${GOAL_PERCENT}%.`);
}

/** `--iterate` passes over the mutants that are `settled`. One that makes a test hang counts as caught. */
async function mutate({ name, optLevel }: typeof CORE, options: string[], settled: string[]) {
  const output = join(scratch, "mutants", name);
  const results = join(output, "mutants.out");
  rmSync(output, { recursive: true, force: true });
  mkdirSync(results, { recursive: true });
  writeFileSync(join(results, "previously_caught.txt"), settled.join("\n"));

  const env = { CARGO_PROFILE_TEST_OPT_LEVEL: String(optLevel) };
  try {
    await run("cargo", ["mutants", `--output=${output}`, `--cargo-arg=--test=${name}`, ...options], { env });
  } catch (error) {
    // These two statuses tell of mutants that were missed or that hung.
    if (!(error instanceof Failure && /status [23]$/.test(error.message))) throw error;
  }
  if (!existsSync(join(results, "outcomes.json"))) throw new Failure("No mutant was tested. Widen the filters.");
  const named = (verdict: string) => lines(readFileSync(join(results, `${verdict}.txt`), "utf8"));
  return { viable: ["caught", "timeout", "missed"].flatMap(named).length, missed: named("missed") };
}

function lines(text: string): string[] {
  return text.match(/.+/g) ?? [];
}
