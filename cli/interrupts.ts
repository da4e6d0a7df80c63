import { constants } from "node:os";

/** SIGBREAK is Ctrl-Break, on Windows. */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const;

/** npm passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const SAME_PRESS_MS = 1000;
/** After a signal, the time for work that saves no model to end in. */
const WIND_DOWN_MS = 6000;

/**
 * Runs `work` with a signal that Ctrl-C and SIGTERM abort, in place of ending the process, which
 * then exits with the usual status, whatever still hangs. Work that `saves` may take its time.
 * A second Ctrl-C ends it at once.
 */
export async function interruptibly<T>(
  work: (signal: AbortSignal) => Promise<T>,
  { saves = false } = {},
): Promise<T> {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const interrupt = (name: NodeJS.Signals): void => {
    process.exitCode = 128 + constants.signals[name];
    firstAt ??= Date.now();
    if (name === "SIGINT" && Date.now() - firstAt > SAME_PRESS_MS) process.exit();
    if (!saves) setTimeout(() => process.exit(), WIND_DOWN_MS).unref();
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    return await work(controller.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
