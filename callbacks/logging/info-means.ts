import type { VecInfo } from "../../vec-env/vec-env.js";
import type { Logger } from "./logger.js";

/** An env that makes up new keys as it goes must not grow the logs without end. */
const MAX_KEYS = 200;

/** Averages the numbers and flags in infos between rows of the log, and keeps the last text. */
export class InfoMeans {
  readonly #group: string;
  readonly #keepsText: boolean;
  readonly #totals = new Map<string, { key: string; sum: number; count: number; text?: string }>();

  constructor(group: string, { keepsText }: { keepsText: boolean }) {
    this.#group = group;
    this.#keepsText = keepsText;
  }

  add(info: VecInfo): void {
    for (const name in info) {
      const value = info[name];
      const isText = typeof value === "string" && this.#keepsText;
      if (!isText && typeof value !== "number" && typeof value !== "boolean") continue;
      // That of a Discrete space is a number.
      if (name === "terminalObservation") continue;

      let total = this.#totals.get(name);
      if (total === undefined) {
        if (this.#totals.size === MAX_KEYS) continue;
        this.#totals.set(name, (total = { key: `${this.#group}/${name}`, sum: 0, count: 0 }));
      }
      if (isText) {
        total.text = value;
      } else {
        total.sum += Number(value);
        total.count++;
      }
    }
  }

  recordTo(logger: Logger): void {
    for (const total of this.#totals.values()) {
      const value = total.count > 0 ? total.sum / total.count : total.text;
      if (value !== undefined) logger.record(total.key, value);
      total.sum = total.count = 0;
      total.text = undefined;
    }
  }
}
