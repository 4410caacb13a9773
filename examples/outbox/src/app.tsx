import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { addNote, synced, upload, written } from "./notes.ts";

function Status() {
  const { pending, state, lastError } = useSyncExternalStore(upload.subscribe, upload.getSnapshot);
  return (
    <p role="status">
      {pending === 0 ? "Nothing to send. " : `${pending} to send. `}
      {(state === "retrying" || state === "stopped") && lastError?.message}{" "}
      {state === "retrying" && (
        <button type="button" onClick={upload.retryNow}>
          Try now
        </button>
      )}
    </p>
  );
}

function Notes() {
  const mine = useSyncExternalStore(written.subscribe, written.getSnapshot);
  const theirs = useSyncExternalStore(synced.subscribe, synced.getSnapshot);
  // The server's notes in the server's order, and then those that it does not have yet.
  const notes = [...new Map([...theirs, ...mine])];
  return (
    <ol>
      {notes.map(([id, text]) => (
        <li key={id}>
          {text}{" "}
          <small className={theirs.has(id) ? "synced" : "pending"}>{theirs.has(id) ? "synced" : "pending"}</small>
        </li>
      ))}
    </ol>
  );
}

function App() {
  return (
    <>
      <form action={async (form) => void (await addNote(String(form.get("text"))))}>
        <input name="text" aria-label="A note" autoComplete="off" required /> <button type="submit">Add</button>
      </form>
      <Status />
      <Notes />
    </>
  );
}

createRoot(document.querySelector("#app") as Element).render(<App />);
navigator.serviceWorker?.register("/offline.js");
