import { indexedDb } from "fencelog";
import { runner } from "../../conformance/suite.ts";
import { onStorage } from "../../conformance/target.ts";

export const run = runner(onStorage(() => indexedDb(crypto.randomUUID())));
