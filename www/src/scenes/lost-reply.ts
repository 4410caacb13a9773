import { type Kit, retry } from "../worker/kit.ts";

export async function naive(kit: Kit) {
  const { log, topic, name } = kit;
  const producer = await log.producer({ id: name });
  for (const payment of kit.payments()) {
    await retry(() => producer.publish(topic, payment));
  }
}

export async function idempotent(kit: Kit) {
  const { log, topic, name } = kit;
  const producer = await log.producer({ id: name });
  for (let sequence = kit.first; ; sequence++) {
    const payment = kit.payment(name, sequence);
    // The log skips a sequence that it already has.
    await retry(() =>
      producer.publishFrom(topic, [payment], { sequence }),
    );
  }
}
