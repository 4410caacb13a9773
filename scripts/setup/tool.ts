import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ask } from "../command.ts";
import { Failure } from "../failure.mjs";
import { withLock } from "../lock.ts";
import { cache } from "../paths.ts";

/** A program that the build or the tests need. */
export interface Tool {
  name: string;
  /** Where it may be, best first. */
  candidates(): string[];
  /** Whether the program at `path` will do. By default any will. */
  accepts?(path: string): boolean;
  /** Ways to get it without root, tried in order. */
  installers: Installer[];
  /** What to do when none of them works. */
  advice: string;
}

export interface Installer {
  /** The program that does the installing. Without it, this installer is passed over. */
  through: string;
  install(): Promise<unknown>;
}

/** The path of `tool`, which is installed first if it has to be. */
export async function provide(tool: Tool): Promise<string> {
  return find(tool) ?? withLock(join(cache, "install.lock"), async () => find(tool) ?? install(tool));
}

/** As `provide`, for a tool that other programs look for on the PATH. */
export async function provideOnPath(tool: Tool): Promise<void> {
  const path = await provide(tool);
  const folder = dirname(path);
  if (onPath(path.slice(folder.length + 1))[0] !== path) process.env.PATH = folder + delimiter + process.env.PATH;
}

/** The program `name` in `folder`. */
export function program(folder: string, name: string): string {
  return join(folder, process.platform === "win32" && !name.endsWith(".exe") ? `${name}.exe` : name);
}

/** Every program on the PATH with one of these names. */
export function onPath(...names: string[]): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => program(folder, name))).filter((path) => existsSync(path));
}

/** The first dotted number that a program prints for `--version`, or "" if it does not run. */
export function versionOf(path: string): string {
  return ask(path, ["--version"])?.match(/\d+(\.\d+)+/)?.[0] ?? "";
}

export function isAtLeast(version: string, minimum: string): boolean {
  return version.localeCompare(minimum, "en", { numeric: true }) >= 0;
}

function find({ candidates, accepts = () => true }: Tool): string | undefined {
  return candidates().find((path) => existsSync(path) && accepts(path));
}

async function install(tool: Tool): Promise<string> {
  const attempts: string[] = [];
  for (const { through, install } of tool.installers) {
    if (onPath(through).length === 0) {
      attempts.push(`${through} is not on the PATH`);
      continue;
    }
    console.error(`Installing ${tool.name} through ${through}`);
    try {
      await install();
      const path = find(tool);
      if (path) return path;
      attempts.push(`${through} succeeded, but what it installed will not do`);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      attempts.push(error.message);
    }
  }
  throw new Failure([`${tool.name} is missing.`, ...attempts.map((why) => `  - ${why}`), tool.advice].join("\n"));
}
