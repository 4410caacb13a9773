import { PRICE } from "../entry.ts";
import { type Kit, retry } from "../worker/kit.ts";

export async function spend(kit: Kit) {
  const { log, topic, account, name } = kit;
  const producer = await log.producer({ id: name });

  for (const payment of kit.payments()) {
    while ((await account.read()).balance < PRICE);

    // The balance may have changed since that read.
    await retry(() => producer.publish(topic, payment));
  }
}
