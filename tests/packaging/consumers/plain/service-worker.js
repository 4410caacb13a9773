import * as fencelog from "./node_modules/fencelog/pkg/dist/index.js";
import { roundTrip } from "./round-trip.js";

addEventListener("message", (event) => {
  const outcome = roundTrip(fencelog, "service worker").catch(String);
  event.waitUntil(outcome.then((data) => event.source.postMessage(data)));
});
