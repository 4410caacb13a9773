import assert from "node:assert/strict";
import { test } from "node:test";
import { runPackaged } from "../../scripts/command.ts";
import { current, recorded } from "./report.ts";

const COMMAND = "`node scripts/run.mjs api`";

test("no public export, member, parameter, error code or HTTP route has gone away", async (t) => {
  const [before, now] = [new Set(recorded()), new Set(await current())];
  const gone = [...before.difference(now)];
  assert(
    gone.length === 0,
    `These have gone, which breaks programs. If that is meant, run ${COMMAND}.\n${gone.join("\n")}`,
  );
  const { size } = now.difference(before);
  if (size > 0) t.diagnostic(`${size} additions are not guarded until ${COMMAND} has put them in the report.`);
});

test("the declarations accept what programs do with every entry", () =>
  runPackaged("typescript", "tsc", ["--project", "tests/api/programs"]));
