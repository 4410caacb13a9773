import { type LogError, openLog } from "fencelog";

self.onmessage = async ({ data: name }) => {
  const log = await openLog("fencelog race");
  const topic = await log.topic("race");
  for (;;) {
    const { end } = await topic.offsets();
    await new Promise((resolve) => setTimeout(resolve, 500 + Math.random() * 500));
    await topic.publish({ value: name }, { expectedOffset: end }).then(
      ({ offset }) => postMessage(`stored at offset ${offset}`),
      (error: LogError) => postMessage(`${error.code}: expected ${error.expected}, but the end is ${error.actual}`),
    );
  }
};
