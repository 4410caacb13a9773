import { run } from "../command.ts";
import { type Installer, onPath, provide } from "./tool.ts";

const PACKAGES = ["webkit2gtk-driver", "xvfb"];
const ADVICE = `Install WebKitGTK's driver and Xvfb (on Debian or Ubuntu: \`sudo apt-get install ${PACKAGES.join(" ")}\`).`;

/** Only the system has these packages, so this works for root alone, as in a container. */
const apt: Installer = {
  through: "apt-get",
  async install() {
    const env = { DEBIAN_FRONTEND: "noninteractive" };
    await run("apt-get", ["update", "-qq"]);
    await run("apt-get", ["install", "-qq", "--no-install-recommends", ...PACKAGES], { env });
  },
};

/** WebKitGTK's driver, and the X server that it needs because it has no headless mode. */
export async function provideWebKit(): Promise<{ driver: string; xvfb: string }> {
  const installers = process.getuid?.() === 0 ? [apt] : [];
  const system = (name: string) => provide({ name, candidates: () => onPath(name), installers, advice: ADVICE });
  return { driver: await system("WebKitWebDriver"), xvfb: await system("Xvfb") };
}
