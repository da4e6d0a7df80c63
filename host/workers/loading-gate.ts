// Stopping a thread while it loads a native addon, as the native engine and a BLAS need, aborts the whole process. A
// gate, which is one shared word, keeps the two apart.
import { getEnvironmentData, isMainThread, setEnvironmentData } from "node:worker_threads";

/** The other bits count the threads that are loading. */
const SHUT = 1 << 30;
/** Loading takes milliseconds. Past this, waiting would only hang the program. */
const PATIENCE_MS = 10_000;
const KEY = "steady-rl loading gates";

/** This thread's gate, and those of the threads above it, whose end is also its own. */
const INHERITED = (getEnvironmentData(KEY) ?? []) as Int32Array[];
/** Node stops the threads that are still running as the process exits. */
const running = new Set<Int32Array>();
process.on("exit", () => running.forEach(shutGate));

/** Whether this is a thread of the user's own, which may be stopped at any moment. */
export const isUngated = !isMainThread && INHERITED.length === 0;

export interface Gate {
  /** Call it before stopping the thread. */
  shut(this: void): void;
  /** Call it once the thread has ended. */
  forget(this: void): void;
}

/** Puts the threads that `start` starts behind a gate. */
export function behindGate<Started>(start: () => Started): [Started, Gate] {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  setEnvironmentData(KEY, [...INHERITED, gate]);
  try {
    const started = start();
    running.add(gate);
    return [started, { shut: () => shutGate(gate), forget: () => void running.delete(gate) }];
  } finally {
    setEnvironmentData(KEY, INHERITED);
  }
}

let isLoading = false;

/** Runs `load`. A thread that is about to be stopped waits for that instead. */
export function loadSafely<Result>(load: () => Result): Result {
  if (isLoading) return load();
  const shut = INHERITED.filter((gate) => Atomics.add(gate, 0, 1) & SHUT);
  isLoading = true;
  try {
    if (shut.length === 0) return load();
  } finally {
    isLoading = false;
    for (const gate of INHERITED) {
      Atomics.sub(gate, 0, 1);
      Atomics.notify(gate, 0);
    }
  }
  for (;;) Atomics.wait(shut[0], 0, Atomics.load(shut[0], 0));
}

/** Lets the threads behind `gate` finish any loading, and keeps them from more. */
function shutGate(gate: Int32Array): void {
  for (let word; (word = Atomics.or(gate, 0, SHUT) | SHUT) !== SHUT;) {
    if (Atomics.wait(gate, 0, word, PATIENCE_MS) === "timed-out") return;
  }
}
