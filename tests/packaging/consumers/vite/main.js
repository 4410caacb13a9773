import * as fencelog from "fencelog";
import wasm from "fencelog/engine.wasm?url";
import * as slim from "fencelog/slim";
import { firstMessage, report } from "./report.js";
import { roundTrip } from "./round-trip.js";

report({
  page: () => roundTrip(fencelog, "page"),
  slim: () => roundTrip(slim, "slim", { wasm }),
  worker: () => firstMessage(new Worker(new URL("./worker.js", import.meta.url), { type: "module" })),
});
