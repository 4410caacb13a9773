import { main as build } from "../build.ts";
import { run } from "../command.ts";
import { provideChromium, provideFirefox } from "../setup/browsers.ts";
import { provideNode } from "../setup/node.ts";

/** Runs the Node that the tests need, with the package built and the browsers at hand. */
export async function runInNode(parameters: string[], env: Record<string, string> = {}): Promise<void> {
  await build();
  const browsers = { FENCELOG_CHROMIUM: await provideChromium(), FENCELOG_FIREFOX: await provideFirefox() };
  await run(await provideNode(24), parameters, { env: { ...browsers, ...env } });
}
