// The rules, as plain statements about a finished history and the log that it left. Nothing here uses the package.

import assert from "node:assert/strict";
import { range } from "../conformance/records.ts";
import { type History, mayHaveLanded, type Seen, type Write } from "./history.ts";

/** The log once every transaction has ended. Records are in order of partition, then offset. */
export interface Final {
  /** "events", aborted records included. */
  stored: Seen[];
  visible: Seen[];
  copies: Seen[];
  series: number[];
  /** The committed offsets of the group "browser". */
  browsed: { partition: number; offset: number }[];
}

export function checkHistory(history: History, final: Final): void {
  const offsets = new Map(final.stored.map(({ value, offset }) => [value, offset]));
  assert.equal(offsets.size, final.stored.length, "a record is stored twice");
  const landed = history.writes.filter((write) => offsets.has(valuesOf(write)[0]));
  assert.equal(landed.flatMap(valuesOf).length, offsets.size, "a write is stored in part, or was never made");

  outcomesAreHonest(history, landed, offsets);
  writesKeepTheirOrder(landed, offsets);
  nothingLandsBehindAFailure(history, landed);
  fencedProducersWriteNothing(history, landed);
  transactionsAreWhole(history, landed, final);
  readsSeeAPrefix(history, final);
  sequencesHaveNoGapOrRepeat(history, final);
  consumersSkipNothing(history, final);
  commitsCoverWhatWasHandedOut(history, final);
  const placed = (records: Seen[]) => records.map(({ partition, value }) => [partition, value]);
  assert.deepEqual(placed(final.copies), placed(final.visible), "the copy is not exact");
}

function valuesOf({ parts }: Write): string[] {
  return parts.flatMap((part) => part.values);
}

function outcomesAreHonest({ writes }: History, landed: Write[], offsets: Map<string, number>): void {
  for (const write of writes) {
    const { call, parts } = write;
    const name = `the write of ${valuesOf(write)}, which got ${call.outcome},`;
    if (!landed.includes(write)) {
      assert.notEqual(call.outcome, "ok", `${name} is lost`);
      continue;
    }
    assert(mayHaveLanded(call), `${name} is stored`);
    for (const [index, { values, expectedOffset }] of parts.entries()) {
      const stored = values.map((value) => offsets.get(value));
      const first = call.result?.[index].offset ?? stored[0] ?? 0;
      assert.deepEqual(stored, range(first, first + values.length), `${name} is not where its receipt says`);
      assert.equal(first, expectedOffset ?? first, `${name} is not at its expected offset`);
    }
  }
}

/** Each two parts in one partition, the one that was called first before the other. */
function* pairs(earlier: Write[], later: Write[], all: Write[]) {
  for (const first of earlier) {
    for (const second of later.filter((write) => all.indexOf(write) > all.indexOf(first))) {
      for (const one of first.parts) {
        const other = second.parts.find(({ partition }) => partition === one.partition);
        if (other) yield { first, second, one, other };
      }
    }
  }
}

function writesKeepTheirOrder(landed: Write[], offsets: Map<string, number>): void {
  for (const { first, second, one, other } of pairs(landed, landed, landed)) {
    const wasAcknowledged = first.call.outcome === "ok" && first.call.ended < second.call.began;
    if (first.writer !== second.writer && !wasAcknowledged) continue;
    const [before, after] = [one.values[0], other.values[0]];
    assert(Number(offsets.get(before)) < Number(offsets.get(after)), `${after} has overtaken ${before}`);
  }
}

function nothingLandsBehindAFailure({ writes }: History, landed: Write[]): void {
  const failed = writes.filter((write) => !landed.includes(write));
  for (const { first, second, one, other } of pairs(failed, landed, writes)) {
    const areConditional = one.expectedOffset !== undefined && other.expectedOffset !== undefined;
    const wasQueued = first.writer === second.writer && second.call.began < first.call.ended;
    assert(!(areConditional && wasQueued), `${other.values} landed behind ${one.values}, which failed`);
  }
}

function fencedProducersWriteNothing({ openings }: History, landed: Write[]): void {
  const epochs = openings.filter(({ outcome }) => outcome === "ok").map(({ result }) => result);
  assert.equal(new Set(epochs).size, epochs.length, "an epoch was issued twice");
  for (const { epoch = Number.POSITIVE_INFINITY, call, parts } of landed) {
    const wasFenced = openings.some(({ result = -1, ended }) => result > epoch && ended < call.began);
    assert(!wasFenced, `${parts[0].values} landed after its producer was fenced`);
  }
}

function transactionsAreWhole({ transactions }: History, landed: Write[], { stored, visible }: Final): void {
  const shown = new Set(visible.map(({ value }) => value));
  const committed = landed.filter(({ transaction }) => !transaction);
  for (const { writes, commits } of transactions) {
    const count = writes.filter((write) => shown.has(valuesOf(write)[0])).length;
    const acknowledged = commits.filter(({ call }) => call.outcome === "ok");
    for (const commit of acknowledged) assert.equal(count, commit.writes, "a commit left out a write");
    const isExplained = commits.some((commit) => mayHaveLanded(commit.call) && commit.writes === count);
    assert(count === 0 || isExplained, "a transaction is visible in part, or with no commit");
    committed.push(...writes.slice(0, count));
  }
  const expected = new Set(committed.flatMap(valuesOf));
  assert.deepEqual(
    visible,
    stored.filter(({ value }) => expected.has(value)),
    "what is visible is not what was committed",
  );
}

function readsSeeAPrefix({ reads, writes }: History, { stored, visible }: Final): void {
  for (const { call, partition, committed, records } of reads) {
    const whole = (committed ? visible : stored).filter((record) => record.partition === partition);
    assert.deepEqual(records, whole.slice(0, records.length), "a read is not a prefix of the log");
    if (call.outcome !== "ok" || committed) continue;
    const due = writes.filter((write) => write.call.outcome === "ok" && write.call.ended < call.began);
    const missed = whole.slice(records.length).find(({ value }) => due.flatMap(valuesOf).includes(value));
    assert.equal(missed, undefined, "a read missed a write that was acknowledged before it began");
  }
}

function sequencesHaveNoGapOrRepeat({ sequenced }: History, { series }: Final): void {
  assert.deepEqual(series, range(0, series.length), "the series has a gap or a repeat");
  for (const { result = 0 } of sequenced) assert(result <= series.length, "an acknowledged sequence is lost");
}

/** The browsers only ever seek back, so a record is handed out, or committed past, only after all before it were. */
function consumersSkipNothing({ browsings }: History, { visible, browsed }: Final): void {
  const handed = browsings.flatMap(({ polls }) => polls.flatMap(({ result = [] }) => result));
  const shown = new Map(visible.map((record) => [record.value, record]));
  for (const { partition, offset, value } of handed) {
    assert.deepEqual({ partition, offset, value }, shown.get(value), "a consumer got a record that is not committed");
  }
  const got = new Set(handed.map(({ value }) => value));
  for (const { partition, offset } of [...handed, ...browsed]) {
    const skipped = visible.find(
      (each) => each.partition === partition && each.offset < offset && !got.has(each.value),
    );
    assert.equal(skipped, undefined, "a record was passed over");
  }
}

function commitsCoverWhatWasHandedOut({ browsings, seeks }: History, { visible, browsed }: Final): void {
  const isCommitted = ({ partition, offset }: Seen) =>
    browsed.some((each) => each.partition === partition && each.offset > offset);
  const offered = new Set<string>();
  for (const { commits, polls } of browsings) {
    for (const [index, { call, through, handed }] of commits.entries()) {
      const asked = through ? handed.slice(0, handed.lastIndexOf(through) + 1) : handed;
      // A poll that ends in the same tick may have handed out records that the app has not been given yet.
      const unseen = through
        ? []
        : polls.filter(({ ended }) => ended === call.began).flatMap(({ result = [] }) => result);
      if (mayHaveLanded(call)) for (const { value } of [...asked, ...unseen]) offered.add(value);
      // After a failure the consumer has dropped what it had handed out, and after a seek offsets can go back.
      const isPlain = seeks.length === 0 && commits.slice(0, index + 1).every(({ call }) => call.outcome === "ok");
      const covered = through ? [through] : handed;
      if (isPlain) assert(covered.every(isCommitted), "an acknowledged commit of offsets is lost");
    }
  }
  const excess = visible.find((record) => isCommitted(record) && !offered.has(record.value));
  assert.equal(excess, undefined, "a record is committed that no commit covered");
}
