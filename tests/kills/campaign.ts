// Inflicts one kind of real fault again and again, and audits the log after each.

import { seeded } from "../support/random.ts";
import type { Audit } from "./audit.ts";
import { type Tally, Witness } from "./witness.ts";

/** Each audit reads the whole log, so a campaign moves on to a new one after this many faults. */
const FAULTS_PER_LOG = 10;

/** One log, and whatever runs on it. */
export interface Arena extends AsyncDisposable {
  /** Starts work on the log, strikes in the middle of it, and leaves nothing writing. Tells if it cut a commit. */
  strike(witness: Witness): Promise<boolean>;
  audit(): Promise<Audit>;
}

export interface RealFault {
  name: string;
  open(): Promise<Arena>;
  /** How many one log can take. */
  perLog?: number;
}

export interface Figures extends Tally {
  faults: number;
  /** Faults that came while a commit was under way. */
  midCommit: number;
}

export async function campaign(fault: RealFault, faults: number, seed: number): Promise<Figures> {
  const { open, perLog = FAULTS_PER_LOG } = fault;
  const random = seeded(seed);
  const figures = { faults: 0, midCommit: 0, acknowledged: 0, unacknowledged: 0, cut: 0 };
  while (figures.faults < faults) {
    await using arena = await open();
    const witness = new Witness(random);
    let tally: Tally;
    do {
      if (await arena.strike(witness)) figures.midCommit++;
      tally = witness.check(await arena.audit());
    } while (++figures.faults < faults && figures.faults % perLog > 0);
    figures.acknowledged += tally.acknowledged;
    figures.unacknowledged += tally.unacknowledged;
    figures.cut += tally.cut;
  }
  return figures;
}
