// What the tabs asked for and what they were told, in the order in which it happened.

import { type ErrorCode, LogError } from "fencelog";
import type { Reach } from "./property.ts";
import type { Simulation } from "./simulation.ts";

export interface Call<Result = unknown> {
  /** Ticks of the simulation. */
  began: number;
  ended: number;
  outcome: "pending" | "ok" | ErrorCode;
  result?: Result;
  /** Never rejects. */
  settled: Promise<void>;
}

/** One record of the topic "events". Every value is published once. */
export interface Seen {
  partition: number;
  offset: number;
  value: string;
}

export interface Write {
  call: Call<{ offset: number }[]>;
  /** Stands for the handle or producer whose calls keep their order. */
  writer: object;
  /** That of the named producer. */
  epoch: number | undefined;
  transaction: Attempt | undefined;
  parts: { partition: number; values: string[]; expectedOffset: number | undefined }[];
}

/** A transaction, and how many of its writes had been made when each commit was asked for. */
export interface Attempt {
  writes: Write[];
  commits: { call: Call; writes: number }[];
}

export interface Read {
  call: Call;
  partition: number;
  committed: boolean;
  records: Seen[];
}

/** A consumer that polls, seeks and commits as it pleases. */
export interface Browsing {
  polls: Call<Seen[]>[];
  commits: { call: Call; through: Seen | undefined; handed: Seen[] }[];
}

export class History {
  /** In the order of their calls. */
  readonly writes: Write[] = [];
  readonly transactions: Attempt[] = [];
  readonly reads: Read[] = [];
  readonly browsings: Browsing[] = [];
  readonly seeks: Call[] = [];
  /** Each opening of the named producer, with its epoch. */
  readonly openings: Call<number>[] = [];
  /** Each `publishFrom`, with the next sequence. */
  readonly sequenced: Call<number>[] = [];
  /** Whatever was thrown that no fault can excuse. */
  readonly surprises: unknown[] = [];
  readonly #calls: Call[] = [];
  readonly #simulation: Simulation;
  readonly #reach: Reach;

  constructor(simulation: Simulation, reach: Reach) {
    this.#simulation = simulation;
    this.#reach = reach;
  }

  watch<Result>(name: string, work: Promise<Result>): Call<Result> {
    const end = (outcome: Call["outcome"], result?: Result) => {
      Object.assign(call, { outcome, result, ended: this.#simulation.tick });
      this.#reach(outcome === "ok" ? name : outcome);
    };
    const fail = (error: unknown) => {
      const code = error instanceof LogError ? error.code : "INTERNAL";
      // An unknown outcome must come from the store or the network, not from an exception in the client.
      const isBug = code === "OUTCOME_UNKNOWN" && (error as Error).cause instanceof TypeError;
      if (isBug || ["INTERNAL", "CORRUPT", "LOG_RESET", "UNKNOWN_TOPIC"].includes(code)) this.surprises.push(error);
      end(code);
    };
    const call: Call<Result> = {
      began: this.#simulation.tick,
      ended: Number.POSITIVE_INFINITY,
      outcome: "pending",
      settled: work.then((result) => end("ok", result), fail),
    };
    this.#calls.push(call);
    return call;
  }

  /** Waits for every call, including those that others make as they end. */
  async settled(): Promise<void> {
    for (const call of this.#calls) await call.settled;
  }
}

export function mayHaveLanded({ outcome }: Call): boolean {
  return outcome === "ok" || outcome === "OUTCOME_UNKNOWN";
}
