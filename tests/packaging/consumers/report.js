/** The first message that a worker posts. */
export function firstMessage(worker) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message ?? "The worker did not load"));
  });
}

/** Runs each of `cases` and shows the outcomes on the page, where the test reads them. */
export async function report(cases) {
  const outcomes = {};
  for (const [name, run] of Object.entries(cases)) outcomes[name] = await run().catch(String);
  document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(outcomes);
}
