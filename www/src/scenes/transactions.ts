import { type Kit, tolerate } from "../worker/kit.ts";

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
    } catch (error) {
      tolerate("TRANSACTION_TIMED_OUT", "NO_REPLY")(error);
      // Refused if it was a commit whose reply got lost.
      await tx
        .abort()
        .catch(tolerate("INVALID_STATE", "NO_REPLY"));
    }
  }
}
