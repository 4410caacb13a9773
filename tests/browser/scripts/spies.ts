// Watching what a log asks of its tab.

/** Calls `listener` with every transaction that this tab starts from now on. */
export function onTransaction(listener: (transaction: IDBTransaction) => void) {
  const { transaction } = IDBDatabase.prototype;
  IDBDatabase.prototype.transaction = function (...args) {
    const started = transaction.apply(this, args);
    listener(started);
    return started;
  };
}

/** The callbacks of the timers that this tab sets from now on, until they fire or are cleared. */
export function liveTimers() {
  const live = new Map<number | undefined, () => void>();
  const { setTimeout, setInterval, clearTimeout } = window;
  const clear = (id?: number) => {
    live.delete(id);
    clearTimeout(id);
  };
  const track = (id: number, callback: () => void) => {
    live.set(id, callback);
    return id;
  };
  Object.assign(window, {
    setTimeout(callback: () => void, ms: number) {
      const id = setTimeout(() => live.delete(id) && callback(), ms);
      return track(id, callback);
    },
    setInterval: (callback: () => void, ms: number) => track(setInterval(callback, ms), callback),
    clearTimeout: clear,
    clearInterval: clear,
  });
  return live;
}
