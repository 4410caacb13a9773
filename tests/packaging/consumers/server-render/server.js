// Imports the module named on the command line while watching for side effects, then renders it.

const WATCHED = [
  "WebAssembly",
  "indexedDB",
  "BroadcastChannel",
  "navigator",
  "document",
  "window",
  "fetch",
  "crypto",
  "setTimeout",
  "setInterval",
];

const touched = new Set();
for (const name of WATCHED) {
  const value = globalThis[name];
  const get = () => {
    touched.add(name);
    return value;
  };
  Object.defineProperty(globalThis, name, { get, configurable: true });
}

const globals = new Set(Reflect.ownKeys(globalThis));
const { render } = await import(process.argv[2]);
const onImport = {
  touched: [...touched],
  added: Reflect.ownKeys(globalThis)
    .filter((key) => !globals.has(key))
    .map(String),
};

console.log(JSON.stringify({ ...onImport, html: await render() }));
