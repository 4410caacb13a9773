/** Counts the times that the log may have changed, and tells whoever is waiting. */
export class Changes {
  count = 0;
  readonly #listeners = new Set<() => void>();

  /** Returns the function that unsubscribes. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  announce(): void {
    this.count++;
    for (const listener of this.#listeners) listener();
  }
}
