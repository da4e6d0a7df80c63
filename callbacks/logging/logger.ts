import { OptionError, inspect, isRecord, messageOf } from "../../core/index.js";
import { emitWarning } from "../../host/platform.js";
import { toLogValue } from "./log-value.js";
import type { LogRow, LogValue, LogWriter, Recordable } from "./log-value.js";

const FLUSH_INTERVAL_MS = 1000;

/** Gathers values by key, and hands them to its writers one row at a time. */
export class Logger {
  /** Where rows go. With none, they are dropped. */
  writers: readonly LogWriter[];
  readonly #currentTimestep: () => number;
  #row = new Map<string, LogValue>();
  readonly #meanCounts = new Map<string, number>();
  readonly #failed = new WeakSet<LogWriter>();
  #flushTimer: NodeJS.Timeout | undefined;

  constructor(writers: readonly LogWriter[] = [], currentTimestep: () => number = () => 0) {
    this.writers = writers;
    this.#currentTimestep = currentTimestep;
  }

  /** Sets a value of the next row. A key such as `"trading/profit"` has a group and a name. */
  record(key: string, value: Recordable): void {
    checkKey(key);
    this.#row.set(key, toLogValue(key, value));
  }

  /** Like `record`, but the row gets the mean of all that was recorded since the last one. */
  recordMean(key: string, value: number | boolean): void {
    checkKey(key);
    if (typeof value !== "number" && typeof value !== "boolean") {
      throw new OptionError(`Cannot average ${inspect(value)} as "${key}": it must be a number.`);
    }
    const count = (this.#meanCounts.get(key) ?? 0) + 1;
    const mean = count === 1 ? 0 : Number(this.#row.get(key));
    this.#meanCounts.set(key, count);
    this.#row.set(key, mean * ((count - 1) / count) + Number(value) / count);
  }

  /**
   * Adds to the run's hyperparameters, which already hold the model's options. Nested objects give
   * dotted names. TensorBoard shows only the first set, so call this in `onTrainingStart`.
   */
  recordHyperparameters(values: object): void {
    checkIsRecord("recordHyperparameters", values);
    const known = this.#row.get("hyperparameters");
    const earlier = typeof known === "object" && known.type === "hyperparameters" && known.values;
    this.#row.set("hyperparameters", {
      type: "hyperparameters",
      values: { ...earlier, ...Object.fromEntries(flatten(values)) },
    });
  }

  /** Writes what has been recorded as one row. Training does this every `logInterval` updates. */
  dump(timestep: number = this.#currentTimestep()): void {
    if (this.#row.size === 0) return;
    this.#send(this.#row, timestep);
    this.#row = new Map();
    this.#meanCounts.clear();
  }

  /** Writes a row of its own at once, and leaves what has been recorded for the next `dump`. */
  write(
    values: Readonly<Record<string, Recordable>>,
    timestep: number = this.#currentTimestep(),
  ): void {
    checkIsRecord("write", values);
    const row = new Map<string, LogValue>();
    for (const key in values) {
      checkKey(key);
      row.set(key, toLogValue(key, values[key]));
    }
    this.#send(row, timestep);
  }

  /** Puts every row written so far on disk. */
  flush(): void {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    this.#toEachWriter((writer) => writer.flush?.());
  }

  #send(row: LogRow, timestep: number): void {
    if (!Number.isSafeInteger(timestep) || timestep < 0) {
      throw new OptionError(
        `Cannot log at the timestep ${inspect(timestep)}: it must be a whole number, 0 or more.`,
      );
    }
    if (this.writers.length === 0) return;
    this.#toEachWriter((writer) => writer.write(row, timestep));
    this.#flushTimer ??= setTimeout(() => this.flush(), FLUSH_INTERVAL_MS);
  }

  /** A writer's failure must cost neither the run nor the other writers' rows. */
  #toEachWriter(call: (writer: LogWriter) => unknown): void {
    for (const writer of this.writers) {
      try {
        const result = call(writer);
        if (result instanceof Promise) result.catch((error) => this.#warnOnce(writer, error));
      } catch (error) {
        this.#warnOnce(writer, error);
      }
    }
  }

  #warnOnce(writer: LogWriter, error: unknown): void {
    if (this.#failed.has(writer)) return;
    this.#failed.add(writer);
    emitWarning(
      `A log writer failed: ${messageOf(error)}. Training goes on, and it is given the later rows.`,
      "LogWarning",
    );
  }
}

function checkKey(key: unknown): void {
  if (typeof key !== "string" || key === "") {
    throw new OptionError(`The log key is ${inspect(key)} but must be text, such as "env/score".`);
  }
}

function checkIsRecord(method: string, values: unknown): void {
  if (isRecord(values)) return;
  throw new OptionError(
    `logger.${method} was given ${inspect(values)} but needs an object of names and values, as in ` +
      `${method}({ fee: 0.001 }). For one value of the next row, use record(key, value).`,
  );
}

/** `outer` holds the objects around `values`, which ends the walk on one that contains itself. */
function flatten(
  values: object,
  prefix = "",
  outer = [values],
): [string, number | boolean | string][] {
  return Object.entries(values).flatMap(([name, value]: [string, unknown]) => {
    if (value === undefined) return [];
    if (typeof value === "number" || typeof value === "boolean" || typeof value === "string") {
      return [[prefix + name, value]];
    }
    const isPlain = value !== null && Object.getPrototypeOf(value) === Object.prototype;
    if (!isPlain || outer.includes(value)) return [[prefix + name, inspect(value)]];
    return flatten(value, `${prefix}${name}.`, [...outer, value]);
  });
}
