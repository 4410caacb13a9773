import {
  type Kit,
  retry,
  tolerate,
} from "../worker/kit.ts";

export async function cashier(kit: Kit) {
  while (true) {
    await kit.standBy(); // Until the log goes quiet.
    await work(kit).catch(tolerate("PRODUCER_FENCED"));
  }
}

async function work({ log, topic, payment }: Kit) {
  // Opening an id fences whoever held it before.
  const producer = await log.producer({ id: "cashier" });
  let sequence = await producer.nextSequence(topic);
  for (; ; sequence++) {
    const next = [payment("cashier", sequence)];
    await retry(() =>
      producer.publishFrom(topic, next, { sequence }),
    );
  }
}
