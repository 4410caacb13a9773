import * as fencelog from "./node_modules/fencelog/pkg/dist/index.js";
import * as slim from "./node_modules/fencelog/pkg/dist/slim.js";
import { firstMessage, report } from "./report.js";
import { roundTrip } from "./round-trip.js";

const path = "./node_modules/fencelog/pkg/wasm/engine.wasm";
const download = async () => (await fetch(path)).arrayBuffer();

report({
  page: () => roundTrip(fencelog, "page"),
  worker: () => firstMessage(new Worker("./worker.js", { type: "module" })),
  async serviceWorker() {
    await navigator.serviceWorker.register("./service-worker.js", { type: "module" });
    (await navigator.serviceWorker.ready).active.postMessage("start");
    return firstMessage(navigator.serviceWorker);
  },
  slimFromString: () => roundTrip(slim, "string", { wasm: path }),
  slimFromUrl: () => roundTrip(slim, "url", { wasm: new URL(path, location.href) }),
  slimFromBuffer: async () => roundTrip(slim, "buffer", { wasm: await download() }),
  slimFromView: async () => roundTrip(slim, "view", { wasm: new Uint8Array(await download()) }),
  slimFromModule: async () => roundTrip(slim, "module", { wasm: await WebAssembly.compile(await download()) }),
});
