// A write reads the journal's tail first, which costs a round trip that a bare put does not make. In a run of writes,
// that read can wait in the browser's queue behind the commit before it, and be answered as soon as that one is.

import type { Program, Read } from "../store.js";
import type { Attempt } from "./transaction.js";

/**
 * A run is this many transactions, each begun within so long of the end of the last. It takes many, because a head
 * start holds the database's lock while the app acts on the write before it.
 */
const RUN_LENGTH = 8;
const GAP_MS = 4;

/** Tells whether a handle is in a run. */
export class Pace {
  #length = 0;
  #endedAt = 0;

  get isRunning(): boolean {
    return this.#length >= RUN_LENGTH;
  }

  /** A transaction that is in time for its head start goes on with the run, whatever the clock says. */
  began(hasHeadStart: boolean): void {
    this.#length = hasHeadStart || performance.now() - this.#endedAt < GAP_MS ? this.#length + 1 : 0;
  }

  ended(): void {
    this.#endedAt = performance.now();
  }

  stop(): void {
    this.#length = 0;
  }
}

/** A transaction that begins before its program is known. If it has none when its reads are answered, it just ends. */
export class HeadStart {
  readonly attempt: Attempt;
  #program: Program | undefined;

  /** `onLapse` is called, perhaps twice, when it is too late to give it a program. */
  constructor(guess: Read[], start: (program: Program) => Attempt, onLapse: () => void) {
    this.attempt = start(this.#run(guess, onLapse));
    this.attempt.done.catch(onLapse);
  }

  adopt(program: Program): Attempt {
    this.#program = program;
    return this.attempt;
  }

  *#run(guess: Read[], onLapse: () => void): Program {
    const rows = yield guess;
    const program = this.#program;
    if (!program) {
      onLapse();
      return [];
    }
    let step = program.next();
    if (step.value === guess) step = program.next(rows);
    while (!step.done) step = program.next(yield step.value);
    return step.value;
  }
}
