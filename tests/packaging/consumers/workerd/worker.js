import * as fencelog from "fencelog";
import wasm from "fencelog/engine.wasm";
import { exportSegment, importSegment } from "fencelog/kafka";
import * as slim from "fencelog/slim";
import { roundTrip } from "./round-trip.js";

async function throughKafkaFile() {
  const log = await fencelog.openLog(fencelog.memory());
  const [source, copy] = [await log.topic("source"), await log.topic("copy")];
  await source.publish({ value: "hello" });
  await importSegment(copy, exportSegment(source));
  await importSegment(copy, new Uint8Array(await new Response(exportSegment(source)).arrayBuffer()));
  return (await copy.read().toArray()).map(({ value }) => value);
}

export default {
  async fetch(request) {
    if (request.url.endsWith("/kafka")) return Response.json(await throughKafkaFile().catch(String));
    return Response.json({
      main: await roundTrip(fencelog, fencelog.memory()).catch(String),
      slim: await roundTrip(slim, slim.memory(), { wasm }).catch(String),
    });
  },
};
