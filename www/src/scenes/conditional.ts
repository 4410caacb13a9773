import { PRICE } from "../entry.ts";
import { type Kit, tolerate } from "../worker/kit.ts";

export async function spend(kit: Kit) {
  const { log, topic, account, name } = kit;
  const producer = await log.producer({ id: name });

  for (const payment of kit.payments()) {
    while (true) {
      const { balance, keys, end } = await account.read();
      if (keys.has(payment.key)) break;
      if (balance < PRICE) continue;

      // Lands only if nothing was written since the read.
      await producer
        .publish(topic, payment, { expectedOffset: end })
        .catch(tolerate("OFFSET_MISMATCH", "NO_REPLY"));
    }
  }
}
