import { openLog } from "fencelog";

/** A component that wrongly opens its IndexedDB log on the server as well. */
export function render() {
  return openLog("app").then(
    () => "<p>open</p>",
    (error) => `<p>${error.code}</p>`,
  );
}
