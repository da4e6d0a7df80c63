import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const FAULTS = {
  throws() {
    throw new TypeError("boom");
  },
  nan: () => NaN,
  exits: () => process.exit(3),
  spins() {
    for (;;);
  },
  waits: () => new Promise(() => {}),
  killed: () => process.kill(process.pid, "SIGKILL") && FAULTS.waits(),
};

/** Misbehaves as its `fault` says. Otherwise it scores its share of the cores. */
export function faulty({ params }) {
  return FAULTS[params.fault]?.() ?? Number(process.env.STEADY_RL_CORES);
}

/** Scores x, after reporting it three times. */
export async function reporting({ params, report }) {
  for (const step of [1, 2, 3]) await report(step, params.x);
  return params.x;
}

/** Notes each trial that it scores in `log`. The first time, trial `stuck` spins for ever instead. */
export async function sticking({ number, params }, { log, stuck, pidFile }) {
  if (number === stuck && !existsSync(pidFile)) {
    writeFileSync(pidFile, `${process.pid}\n`);
    FAULTS.spins();
  }
  await setTimeout(5);
  appendFileSync(log, `${number}\n`);
  return params.x;
}

export const notAFunction = 3;
