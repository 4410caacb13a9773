import * as fencelog from "fencelog";
import { roundTrip } from "../round-trip.js";

roundTrip(fencelog, "worker").catch(String).then(postMessage);
