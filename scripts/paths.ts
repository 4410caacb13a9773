import { homedir } from "node:os";
import { join } from "node:path";

/** The checkout. */
export const root = join(import.meta.dirname, "..");

/** Intermediate files of this checkout's builds and tests. */
export const scratch = join(root, ".build");

/** Tools that the scripts installed, shared by all checkouts. */
export const cache =
  process.env.FENCELOG_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "fencelog");
