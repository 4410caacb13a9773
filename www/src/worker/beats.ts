// The page paces a worker by letting it make one call on each beat. That is all there is to play, pause and step.

import type { Beat, Report } from "../messages.ts";

let unspent: Promise<Beat> | undefined;

export function report(message: Report): void {
  self.postMessage(message);
}

/** Waits for a beat, and leaves it for the next call to spend. */
export function awaitBeat(): Promise<Beat> {
  unspent ??= new Promise((resolve) => {
    self.onmessage = ({ data }: MessageEvent<Beat>) => resolve(data);
    report({ type: "waiting" });
  });
  return unspent;
}

export async function spendBeat(): Promise<Beat> {
  const beat = await awaitBeat();
  unspent = undefined;
  return beat;
}
