// Histories that are too particular to come up by chance. On simulated time, their retries cost nothing.

import { before, test } from "node:test";
import { memory, openLog } from "fencelog";
import { equal, refused } from "../conformance/assert.ts";
import { Faults } from "../conformance/faults.ts";
import { values } from "../conformance/records.ts";
import { compileEngine, Simulation } from "./simulation.ts";

before(compileEngine);

test("a producer can begin again after several transactions in a row were left in doubt", () =>
  new Simulation(1).run(async () => {
    const faults = new Faults(memory());
    await using log = await openLog(faults.storage);
    const topic = await log.topic("events");
    const producer = await log.producer();
    const goDown = () => (faults.down = true);
    faults.loseRequest(goDown);
    await refused(producer.begin(), "OUTCOME_UNKNOWN");
    faults.heal();

    // The abort of the first travels with the renewal and is lost. The second begins, and nobody hears of it.
    faults.loseRequest(goDown);
    const [renewed, begun] = [producer.renew(), producer.begin()];
    await refused(renewed, "OUTCOME_UNKNOWN");
    faults.heal();
    faults.loseReply(goDown);
    await refused(begun, "OUTCOME_UNKNOWN");
    faults.heal();

    await producer.transaction((next) => next.publish(topic, { value: "committed" }));
    equal(await values(topic), ["committed"]);
  }));
