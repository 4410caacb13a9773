import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { refresh } from "../build/stage.ts";
import { run } from "../command.ts";
import { Failure } from "../failure.mjs";
import { root, scratch } from "../paths.ts";
import { provideChromedriver, provideChromium, provideFirefox, provideGeckodriver } from "../setup/browsers.ts";
import { provideWasmPack } from "../setup/rust.ts";

/** Bundles the IndexedDB adapter into the module that tests/wasm imports. Those tests do not compile without it. */
export function bundleHost(): Promise<void> {
  return refresh({
    name: "host",
    inputs: ["pkg/src", "tests/wasm/host.ts", "scripts/test/wasm.ts"],
    output: ".build/wasm-tests",
    async make() {
      const options = { bundle: true, format: "esm", target: "es2022", write: false } as const;
      const { outputFiles } = await build({ entryPoints: [join(root, "tests/wasm/host.ts")], ...options }).catch(() => {
        throw new Failure("esbuild could not bundle tests/wasm/host.ts.");
      });
      return new Map(outputFiles.map(({ contents }) => ["host.js", contents]));
    },
  });
}

/** Runs tests/wasm in headless Chromium and Firefox. */
export async function testInBrowsers(): Promise<void> {
  await provideWasmPack();
  await bundleHost();
  const [chromium, firefox] = [await provideChromium(), await provideFirefox()];
  const drivers = ["--chromedriver", await provideChromedriver(chromium), "--geckodriver", await provideGeckodriver()];

  const capabilities = join(scratch, "webdriver.json");
  mkdirSync(scratch, { recursive: true });
  writeFileSync(
    capabilities,
    JSON.stringify({
      "goog:chromeOptions": { binary: chromium, args: ["disable-background-networking", "disable-component-update"] },
      "moz:firefoxOptions": { binary: firefox },
    }),
  );
  const flags = ["--mode=no-install", "--headless", "--chrome", "--firefox", ...drivers];
  await run("wasm-pack", ["test", ...flags, ".", "--locked", "--test", "wasm"], {
    env: {
      WASM_BINDGEN_TEST_WEBDRIVER_JSON: capabilities,
      WASM_BINDGEN_TEST_TIMEOUT: "120",
      CARGO_PROFILE_DEV_OPT_LEVEL: "0",
    },
  });
}
