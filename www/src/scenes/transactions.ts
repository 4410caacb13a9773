import type { Kit } from "../worker/kit.ts";

export async function transfer(kit: Kit) {
  const { log, topic, name } = kit;
  const producer = await log.producer({
    id: name,
    transactionTimeoutMs: 5000,
  });

  for (const { debit, credit, plan } of kit.transfers()) {
    const tx = await producer.begin();
    try {
      await tx.publish(topic, debit);
      if (plan === "stall") await kit.sleep(6000);
      await tx.publish(topic, credit);
      if (plan === "abort") await tx.abort();
      else await tx.commit();
    } catch {
      // Timed out, or no reply: give this transfer up.
      await tx.abort().catch(() => {});
    }
  }
}
