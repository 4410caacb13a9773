import { readFileSync } from "node:fs";
import * as fencelog from "fencelog";
import * as slim from "fencelog/slim";
import { roundTrip } from "./round-trip.js";

const wasm = readFileSync(new URL(import.meta.resolve("fencelog/engine.wasm")));

const outcomes = {
  main: await roundTrip(fencelog, fencelog.memory()),
  slim: await roundTrip(slim, slim.memory(), { wasm }),
  // The storage and the error class of one entry must be those of the other.
  mixed: await roundTrip({ ...fencelog, openLog: slim.openLog }, fencelog.memory(), { wasm }),
};
console.log(JSON.stringify(outcomes));
