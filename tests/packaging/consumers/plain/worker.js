import * as fencelog from "./node_modules/fencelog/pkg/dist/index.js";
import { roundTrip } from "./round-trip.js";

roundTrip(fencelog, "worker").catch(String).then(postMessage);
