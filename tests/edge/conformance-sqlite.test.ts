import { describe } from "node:test";
import { sqlite } from "fencelog/node";
import { runner } from "../conformance/suite.ts";
import { onStorage } from "../conformance/target.ts";
import { conform } from "../support/conform.ts";
import { freshPath } from "./files.ts";

describe("SQLite in Node", () => conform(runner(onStorage(() => sqlite(freshPath())))));
