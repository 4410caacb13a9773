import * as fencelog from "fencelog";
import wasm from "fencelog/engine.wasm";
import * as slim from "fencelog/slim";
import { roundTrip } from "./round-trip.js";

export default {
  async fetch() {
    return Response.json({
      main: await roundTrip(fencelog, fencelog.memory()).catch(String),
      slim: await roundTrip(slim, slim.memory(), { wasm }).catch(String),
    });
  },
};
