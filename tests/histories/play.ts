// One history from start to end: the steps, then an end to the faults, then the comparison with the model.

import assert from "node:assert/strict";
import type { Isolation, Log, Topic } from "fencelog";
import { DAY_MS, range, values } from "../conformance/records.ts";
import { copiesOf } from "./consumers.ts";
import { type Call, History, type Seen } from "./history.ts";
import { checkHistory, type Final } from "./model.ts";
import type { Reach } from "./property.ts";
import type { Simulation } from "./simulation.ts";
import { PARTITIONS, type Step, TABS } from "./steps.ts";
import { openTopics, Tab } from "./tab.ts";
import type { World } from "./worlds.ts";

export async function play(world: World, simulation: Simulation, steps: Step[], reach: Reach): Promise<void> {
  const history = new History(simulation, reach);
  const paths = range(0, TABS).map(() => world.path());
  const opened: Tab[] = [];
  const tabs: Tab[] = [];
  const open = async (index: number) => {
    tabs[index] = await Tab.on(await paths[index].open(), history);
    opened.push(tabs[index]);
  };
  for (const index of paths.keys()) await open(index);

  const perform = ({ tab: index, action }: Step): Call | undefined => {
    const tab = tabs[index];
    switch (action.do) {
      case "copy":
      case "poll":
      case "commitOffsets":
      case "seek":
        return tab.consumers[action.do](action as never);
      case "close":
        return action.what === "producer" ? tab.closeProducer() : tab.consumers.reopen(action.what);
      case "reopen":
        history.watch("close", tab.log.close());
        return history.watch("reopen", open(index));
      case "maintain":
        return history.watch("maintain", tab.log.maintain());
      case "clock":
        simulation.skewMs += action.ms;
        return undefined;
      case "fault":
        paths[index].inflict(action.fault);
        return undefined;
      default:
        return tab[action.do](action as never);
    }
  };
  for (const step of steps) {
    const pause = simulation.pause(step.pause, perform(step)?.settled);
    if (pause) await pause;
  }

  // Long enough for every reopening to end, and for every late request to arrive.
  await simulation.sleep(20_000);
  await Promise.all(opened.map(({ log }) => log.close()));
  await history.settled();
  for (const path of paths) path.heal();
  assert.deepEqual(history.surprises, []);

  simulation.skewMs += DAY_MS;
  const log = await world.open();
  checkHistory(history, await finish(log));
  await log.close();
  await world.close();
}

/** Lets all that is open run out, copies what the copiers left, and reads everything. */
async function finish(log: Log): Promise<Final> {
  await log.maintain();
  const topics = await openTopics(log);
  await using consumer = await log.consumer({ group: "copier", topics: [topics.events] });
  for (let records = await consumer.poll(); records.length > 0; records = await consumer.poll()) {
    await log.publishAll(copiesOf(records, topics), { consumed: [consumer] });
  }
  assert.deepEqual(await log.verify(), []);
  const { groups } = await log.describe();
  return {
    stored: await everything(topics.events, "read_uncommitted"),
    visible: await everything(topics.events, "read_committed"),
    copies: await everything(topics.copies, "read_committed"),
    series: await values(topics.series),
    browsed: groups.find(({ name }) => name === "browser")?.offsets ?? [],
  };
}

async function everything(topic: Topic<string>, isolation: Isolation): Promise<Seen[]> {
  const reads = range(0, PARTITIONS).map((partition) => topic.read({ partition, isolation }).toArray());
  return (await Promise.all(reads)).flat().map(({ partition, offset, value }) => ({ partition, offset, value }));
}
