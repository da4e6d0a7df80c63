import { countWorkers } from "../options.js";
import type { ActorGroup } from "../transport.js";
import { ActorSeat } from "./actor-seat.js";
import type { SeatSetup } from "./actor-seat.js";

/** A longer gap between ticks means that the learner was busy, which is not the workers' fault. */
const LONGEST_TICK_MS = 150;

/** The actors on this machine. */
export class LocalActors implements ActorGroup {
  readonly seats: readonly ActorSeat[];
  /** Whether workers may be waiting for the learner without saying so, as threads do. */
  mayBeHeld = (): boolean => false;
  #lastTick = performance.now();

  /** Each worker gets the next lower serial, which sets its seeds. So machines must start far apart. */
  constructor(setup: Omit<SeatSetup, "nextSerial">, serial = 0) {
    const nextSerial = (): number => --serial;
    this.seats = Array.from(
      { length: countWorkers(setup.options) },
      (_, index) => new ActorSeat({ ...setup, nextSerial }, index),
    );
  }

  setActive(isActive: boolean): void {
    for (const seat of this.seats) seat.setActive(isActive);
  }

  tick(): void {
    const now = performance.now();
    const ms = this.mayBeHeld() ? 0 : Math.min(now - this.#lastTick, LONGEST_TICK_MS);
    for (const seat of this.seats) seat.passTime(ms);
    this.#lastTick = now;
  }

  async close(): Promise<void> {
    await Promise.all(this.seats.map((seat) => seat.close()));
  }
}
