import { countWorkers } from "../options.js";
import { readSpec } from "../messages/spec.js";
import type { ActorCode, ActorGroup, ActorRun } from "../transport.js";
import { ActorWorker, type WorkerSetup } from "./actor-worker.js";

/** A longer gap between ticks means that the learner was busy, which is not the workers' fault. */
const LONGEST_TICK_MS = 150;

/** The actors on this machine. */
export class LocalActors implements ActorGroup {
  readonly workers: readonly ActorWorker[];
  /** Whether workers may be waiting for the learner without saying so, as threads do. */
  mayBeHeld = (): boolean => false;
  #lastTick = performance.now();

  /** Each worker gets the next lower serial, which sets its seeds. So machines must start far apart. */
  constructor(setup: Omit<WorkerSetup, "nextSerial">, serial = 0) {
    const nextSerial = (): number => --serial;
    this.workers = Array.from(
      { length: countWorkers(setup.options) },
      (_, index) => new ActorWorker({ ...setup, nextSerial }, index),
    );
  }

  setActive(isActive: boolean): void {
    for (const worker of this.workers) worker.setActive(isActive);
  }

  tick(): void {
    const now = performance.now();
    const ms = this.mayBeHeld() ? 0 : Math.min(now - this.#lastTick, LONGEST_TICK_MS);
    for (const worker of this.workers) worker.passTime(ms);
    this.#lastTick = now;
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.close()));
  }
}

/** Starts actors on this machine, for a learner on another. Their serials count down from `serial`. */
export async function startActors(
  run: ActorRun,
  code: ActorCode,
  nWorkers: number,
  serial: number,
): Promise<ActorGroup> {
  const { parts } = await readSpec(run.spec, code.network);
  const options = { ...parts.options, nWorkers };
  return new LocalActors({ run, code, options, shared: undefined, firstCalls: () => [] }, serial);
}
