const outcomes = document.getElementById("outcomes") as HTMLElement;

for (const name of ["A", "B"]) {
  const worker = new Worker(new URL("./worker/main.ts", import.meta.url), { type: "module" });
  worker.postMessage(name);
  worker.onmessage = ({ data }) => {
    outcomes.prepend(Object.assign(document.createElement("li"), { textContent: `${name}: ${data}` }));
    outcomes.children[40]?.remove();
  };
}
