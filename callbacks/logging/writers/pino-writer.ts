import { OptionError, inspect } from "../../../core/index.js";
import type { LogRow, LogValue, LogWriter } from "../log-value.js";
import { histogram } from "../tensorboard/histogram.js";

/** The part of a pino logger that is used. */
export interface PinoLike {
  info(fields: object): void;
}

const RESERVED_KEYS = new Set(["level", "time", "msg", "timestep"]);

/** Hands each row to a pino logger, as one object with its `timestep`. Images are left out. */
export class PinoWriter implements LogWriter {
  readonly #pino: PinoLike;

  constructor(pino: PinoLike) {
    if (typeof pino?.info !== "function") {
      throw new OptionError(`PinoWriter was given ${inspect(pino)} but needs a logger: pino().`);
    }
    this.#pino = pino;
  }

  write(row: LogRow, timestep: number): void {
    const fields: Record<string, unknown> = { timestep };
    for (const [key, value] of row) {
      fields[RESERVED_KEYS.has(key) ? `custom/${key}` : key] = toJson(value);
    }
    this.#pino.info(fields);
  }
}

/** The numbers and text of a line that a `PinoWriter` wrote, with its timestep. */
export function rowOfLine(line: string): [row: LogRow, timestep: number] {
  const fields = JSON.parse(line) as Record<string, unknown>;
  const row = new Map<string, LogValue>();
  for (const [key, value] of Object.entries(fields)) {
    if (RESERVED_KEYS.has(key) || (typeof value !== "number" && typeof value !== "string"))
      continue;
    const bare = key.replace(/^custom\//, "");
    row.set(RESERVED_KEYS.has(bare) ? bare : key, value === "-Infinity" ? -Infinity : value);
  }
  return [row, fields.timestep as number];
}

function toJson(value: LogValue): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value === "string") return value;
  if (value.type === "hyperparameters") return value.values;
  if (value.type === "image") return undefined;
  const { count, min, max, sum } = histogram(value.values);
  return { count, min, max, mean: sum / count };
}
