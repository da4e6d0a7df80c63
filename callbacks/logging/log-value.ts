import { OptionError, inspect, isList } from "../../core/index.js";
import type { Frame } from "../../vec-env/env.js";
import { isFrame } from "../../vec-env/rendering/tile-frames.js";

export const CSV_NAME = "progress.csv";
export const JSON_NAME = "log.jsonl";
export const SETTINGS_NAME = "settings.jsonl";
export const TIMESTEP_KEY = "time/total_timesteps";

/** A number or flag (a scalar), text, a list of numbers (a histogram) or a frame (an image). */
export type Recordable = number | boolean | string | ArrayLike<number> | Frame;

export interface Hyperparameters {
  type: "hyperparameters";
  values: Readonly<Record<string, number | boolean | string>>;
}

/** A recorded value as writers get it. */
export type LogValue =
  | number
  | string
  | { type: "histogram"; values: Float64Array }
  | { type: "image"; frame: Frame }
  | Hyperparameters;

/** The values logged at one timestep. */
export type LogRow = ReadonlyMap<string, LogValue>;

/** A place that logs go to. It skips the kinds of value that it cannot hold. */
export interface LogWriter {
  write(row: LogRow, timestep: number): void;
  /** Called about once a second, before each save, and when `learn` ends. */
  flush?(): void;
}

/** Checks a value and copies it, since it is written later. */
export function toLogValue(key: string, value: unknown): LogValue {
  if (typeof value === "number" || typeof value === "string") return value;
  if (typeof value === "boolean") return Number(value);
  if (isList(value) && Array.prototype.every.call(value, (item) => typeof item === "number")) {
    return { type: "histogram", values: Float64Array.from(value as ArrayLike<number>) };
  }
  if (isFrame(value)) {
    return { type: "image", frame: { ...value, data: Uint8Array.from(value.data) } };
  }
  throw new OptionError(
    `Cannot log ${inspect(value)} as "${key}". A value must be a number, a flag, text, ` +
      `a flat list of numbers, or a frame { width, height, data } with a Uint8Array of RGB values.`,
  );
}
