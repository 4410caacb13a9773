import { join } from "node:path";
import { run } from "../command.ts";
import { cache } from "../paths.ts";
import { condaEnvironment, toolchain } from "./conda.ts";
import { onPath, program, provide, versionOf } from "./tool.ts";

/** The path of a Node of exactly this major version: 24 runs the tests, and 20 is the oldest that users may have. */
export function provideNode(major: 20 | 24): Promise<string> {
  const conda = condaEnvironment(`conda-node-${major}`, [`nodejs=${major}`]);
  const prefix = join(cache, `npm-node-${major}`);
  const packaged = join(prefix, "node_modules", "node", "bin");
  return provide({
    name: `Node ${major}`,
    candidates: () => [...onPath("node"), toolchain.path("node"), conda.path("node"), program(packaged, "node")],
    accepts: (path) => versionOf(path).startsWith(`${major}.`),
    installers: [
      conda,
      { through: "npm", install: () => run("npm", ["install", "--prefix", prefix, `node@${major}`]) },
    ],
    advice: `Install Node ${major} (https://nodejs.org) and put it anywhere on the PATH.`,
  });
}
