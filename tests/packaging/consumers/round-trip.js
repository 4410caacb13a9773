/** What every consumer does with the package. `api` is its namespace, however that consumer imports it. */
export async function roundTrip(api, storage, options) {
  const writer = await api.openLog(storage, options);
  const greetings = await writer.topic("greetings");
  await greetings.publish([{ value: "hello" }, { value: "wörld" }], { expectedOffset: 0 });
  const refusal = await greetings.publish({ value: "late" }, { expectedOffset: 0 }).catch((error) => error);
  await writer.close();

  const reader = await api.openLog(storage, options);
  const records = await (await reader.topic("greetings")).read().toArray();
  await reader.close();
  return { values: records.map(({ value }) => value), refusal: refusal instanceof api.LogError && refusal.code };
}
