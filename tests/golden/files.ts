// The golden files of the current stored format. Those of a format that has been released must never change.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const FOLDER = join(import.meta.dirname, "v1");

export const CONTENTS = "contents.txt";

/** A storage, and how a log gets from it into a file and back. */
export interface Medium {
  file: string;
  /** Writes the story into an empty storage, and gives what is then stored. */
  write(): Promise<Uint8Array | string>;
  /** Puts that back, past the package. Gives the log as read whole, and then carries on from it. */
  replay(golden: Buffer): Promise<string[]>;
}

export function load(name: string): Buffer {
  const content = readFileSync(join(FOLDER, name));
  return name.endsWith(".gz") ? gunzipSync(content) : content;
}

export function save(name: string, content: Uint8Array | string): void {
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, name), name.endsWith(".gz") ? gzipSync(content, { level: 9 }) : content);
}
