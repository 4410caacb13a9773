// Histories of the stream helpers. Every tab runs every job, while faults come and tabs close or are cut off.

import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Log } from "fencelog";
import { drain, type Job, mirror, processor, publishSeries, stateMachine, table } from "fencelog/streams";
import { DAY_MS, numbered, range, values } from "../conformance/records.ts";
import { type Call, History, mayHaveLanded } from "./history.ts";
import type { Reach } from "./property.ts";
import type { Simulation } from "./simulation.ts";
import { action, type Drawn, fault, PARTITIONS, stepOf, TABS } from "./steps.ts";
import type { World } from "./worlds.ts";

export const jobStep = stepOf(
  fc.oneof(
    action(10, "publish", { partition: fc.nat(PARTITIONS - 1), count: fc.integer({ min: 1, max: 3 }) }),
    action(4, "update", {}),
    action(1, "save", {}),
    action(2, "series", { length: fc.nat(40) }),
    action(1, "reopen", { isClean: fc.boolean() }),
    action(1, "clock", { ms: fc.constantFrom(1000, 40_000) }),
    action(4, "fault", { fault, isAtTarget: fc.boolean() }),
  ),
);

/** What `drain` has sent to the outside, in the order of first delivery. A repeat under the same key adds nothing. */
type Outside = Map<string, string>;

/** Starts all the helpers on one handle, as a page would. */
async function startApp(log: Log, openTarget: () => Promise<Log>, outside: Outside, simulation: Simulation) {
  const input = await log.topic<string>("input", { partitions: PARTITIONS });
  const output = await log.topic<[value: string, count: number]>("output", { partitions: PARTITIONS });
  const changelog = await log.topic<number | null>("changelog", { partitions: PARTITIONS, compact: true });
  const tickets = await log.topic<[update: number, decidedAt: number]>("tickets");
  const dawdle = () => simulation.sleep(simulation.random.below(8));
  const jobs: Job[] = [
    await processor<string, number>(log, {
      group: "counter",
      input,
      changelog,
      async handle({ partition, value }, { store, emit }) {
        const count = (store.get(`count ${partition}`) ?? 0) + 1;
        await dawdle();
        store.set(`count ${partition}`, count);
        emit(output, { key: String(partition), value: [value, count] });
      },
    }),
    await drain(log, {
      group: "sender",
      input,
      async send({ value }, { idempotencyKey }) {
        await dawdle();
        outside.set(`${idempotencyKey} ${value}`, value);
        if (simulation.random.below(8) === 0) throw new Error("The reply was lost.");
      },
    }),
    await mirror(log, {
      group: "uploader",
      input,
      to: async () => (await openTarget()).topic("mirrored", { partitions: PARTITIONS }),
    }),
  ];
  const machine = await stateMachine(tickets, { initial: 0, reduce: (count) => count + 1, snapshot: { version: "1" } });
  const counts = await table(changelog);
  return { log, input, output, tickets, series: await log.topic<number>("series"), jobs, machine, counts };
}

type App = Awaited<ReturnType<typeof startApp>>;

export async function playJobs(
  [home, target]: World[],
  simulation: Simulation,
  steps: Drawn<typeof jobStep>[],
  reach: Reach,
): Promise<void> {
  const history = new History(simulation, reach);
  const outside: Outside = new Map();
  const paths = range(0, TABS).map(() => ({ home: home.path(), target: target.path() }));
  const logs: Log[] = [];
  const apps: App[] = [];
  const kept = (log: Log) => logs[logs.push(log) - 1];
  const open = async (tab: number) => {
    const log = kept(await paths[tab].home.open());
    apps[tab] = await startApp(log, () => paths[tab].target.open().then(kept), outside, simulation);
  };
  for (const tab of paths.keys()) await open(tab);

  const updates: Call[] = [];
  let longestSeries = 0;
  const perform = ({ tab, action }: (typeof steps)[number], index: number): Call | undefined => {
    const { log, input, series, jobs, machine } = apps[tab];
    switch (action.do) {
      case "publish": {
        const records = range(0, action.count).map((each) => ({ value: `${action.partition}.${index}.${each}` }));
        return history.watch("publish", input.publish(records, { partition: action.partition }));
      }
      case "update":
        updates[index] = history.watch(
          "update",
          machine.update((count) => [[index, count]]),
        );
        return updates[index];
      case "save":
        return history.watch("save", machine.save());
      case "series": {
        const stored = publishSeries(series, numbered(0, action.length)).then(() => {
          longestSeries = Math.max(longestSeries, action.length);
        });
        return history.watch("series", stored);
      }
      case "reopen": {
        const closed = Promise.all(action.isClean ? jobs.map((job) => job.close()) : []).then(() => log.close());
        history.watch("close", closed);
        return history.watch("reopen", open(tab));
      }
      case "clock":
        simulation.skewMs += action.ms;
        return undefined;
      case "fault":
        paths[tab][action.isAtTarget ? "target" : "home"].inflict(action.fault);
        return undefined;
    }
  };
  for (const [index, step] of steps.entries()) {
    const pause = simulation.pause(step.pause, perform(step, index)?.settled);
    if (pause) await pause;
  }

  // The jobs that are running have to finish the work, with no help but an end to the faults.
  await simulation.sleep(10_000);
  for (const path of paths) for (const each of [path.home, path.target]) each.heal();
  await history.settled();
  await open(0);
  simulation.skewMs += DAY_MS;
  const [app] = apps;
  for (const job of app.jobs) await job.caughtUp();
  await simulation.sleep(5000);
  assert.deepEqual(history.surprises, []);

  await checkJobs(app, kept(await target.open()), outside);
  await checkMachine(app, updates);
  const series = await values(app.series);
  assert.deepEqual(series, range(0, Math.max(series.length, longestSeries)), "the series");
  await Promise.all(logs.map((log) => log.close()));
  await Promise.all([home.close(), target.close()]);
}

async function checkJobs({ input, output, counts }: App, target: Log, outside: Outside): Promise<void> {
  const mirrored = await target.topic("mirrored", { partitions: PARTITIONS });
  const outputs = (await Promise.all(range(0, PARTITIONS).map((partition) => values(output, { partition })))).flat();
  for (const partition of range(0, PARTITIONS)) {
    const inputs = await values(input, { partition });
    const isHere = (value: string) => value.startsWith(`${partition}.`);
    const counted = inputs.map((value, index) => [value, index + 1]);
    assert.deepEqual(
      outputs.filter(([value]) => isHere(value)),
      counted,
      "what the processor emitted",
    );
    assert.equal(counts.getSnapshot().get(`count ${partition}`) ?? 0, inputs.length, "the table of its state");
    assert.deepEqual([...outside.values()].filter(isHere), inputs, "what the drain sent, by idempotency key");
    assert.deepEqual(await values(mirrored, { partition }), inputs, "the mirror");
  }
}

async function checkMachine({ tickets, machine }: App, updates: Call[]): Promise<void> {
  const events = await values(tickets);
  for (const [position, [, decidedAt]] of events.entries()) assert.equal(decidedAt, position, "a stale decision");
  assert.equal((await machine.current()).state, events.length, "the machine's state");
  updates.forEach((call, index) => {
    const copies = events.filter(([update]) => update === index).length;
    const [least, most] = [Number(call.outcome === "ok"), Number(mayHaveLanded(call))];
    assert(least <= copies && copies <= most, `update ${index} got ${call.outcome} and is stored ${copies} times`);
  });
}
