// What jsfuzz loads, with the few things that it does not do itself.

import { exercise } from "./exercise.js";

const deadline = Date.now() + 1000 * Number(process.env.FUZZ_SECONDS);
// It writes its coverage into the current folder.
process.chdir(process.env.FUZZ_ARTIFACTS ?? ".");
// It would take any other end of this process for success.
process.on("uncaughtException", (error) => {
  console.error(error);
  process.kill(process.pid, "SIGKILL");
});

export async function fuzz(input: Buffer): Promise<void> {
  await exercise(input);
  // It has no limit of time, but stops in good order on this.
  if (Date.now() >= deadline) process.emit("SIGINT");
}
