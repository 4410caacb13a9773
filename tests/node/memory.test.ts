import { describe } from "node:test";
import { memory } from "fencelog";
import { runner } from "../conformance/suite.ts";
import { onStorage } from "../conformance/target.ts";
import { conform } from "../support/conform.ts";

describe("memory in Node", () => conform(runner(onStorage(memory))));
