// Stopping a thread while it loads a native addon, as a BLAS needs, aborts the whole process. The
// mailbox's second word keeps the two apart.
const GATE = 1;
const [OPEN, LOADING, SHUT] = [0, 1, 2];
/** Loading takes milliseconds. Past this, waiting would only hang the program. */
const PATIENCE_MILLISECONDS = 10_000;

/** In a helper: runs `load`, unless the helper is about to be stopped. */
export function loadUnlessShut(mailbox: Int32Array, load: () => void): void {
  if (Atomics.compareExchange(mailbox, GATE, OPEN, LOADING) !== OPEN) return;
  try {
    load();
  } finally {
    Atomics.store(mailbox, GATE, OPEN);
    Atomics.notify(mailbox, GATE);
  }
}

/** Before stopping a helper: lets it finish any loading, and keeps it from more. */
export function shutGate(mailbox: Int32Array): void {
  while (Atomics.compareExchange(mailbox, GATE, OPEN, SHUT) === LOADING) {
    if (Atomics.wait(mailbox, GATE, LOADING, PATIENCE_MILLISECONDS) === "timed-out") return;
  }
}
