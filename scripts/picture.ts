import { main as build } from "./build.ts";
import { run } from "./command.ts";
import { provideChromium } from "./setup/browsers.ts";
import { provideNode } from "./setup/node.ts";

/** Takes the README's picture from the page. It works the page as the tests do, and so runs on their Node. */
export async function main(): Promise<void> {
  await build();
  const env = { FENCELOG_CHROMIUM: await provideChromium() };
  await run(await provideNode(24), ["tests/demo/picture.ts"], { env });
}
