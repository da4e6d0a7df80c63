import { OptionError, inspect, isRecord } from "../core/index.js";
import { BOOLEAN, COUNT, checkOptions } from "../core/options/index.js";
import { isDeepStrictEqual } from "../host/platform.js";

/** Numbers from `low` to `high`, both included. */
export interface Range {
  readonly type: "float" | "int";
  readonly low: number;
  readonly high: number;
  readonly log: boolean;
  /** The distance between an int's values; 0 for a float. */
  readonly step: number;
}

/** A dimension of a search that takes one of a list of values. */
export interface Choice<Value = unknown> {
  readonly type: "choice";
  readonly values: readonly Value[];
}

/** The values that one parameter may take. */
export type Dimension = Range | Choice;

/** The parameters to search, by name. */
export type SearchSpace = Readonly<Record<string, Dimension>>;

/** One value for each parameter of a space. */
export type ParamsOf<Space extends SearchSpace> = {
  readonly [Name in keyof Space]: ValueOf<Space[Name]>;
};
type ValueOf<Of> = Of extends Choice<infer Value> ? Value : number;

export type Params = ParamsOf<SearchSpace>;

/** Makes the dimensions of a search space. */
export const search = {
  /** Any number from `low` to `high`. With `log`, each order of magnitude is as likely. */
  float(this: void, low: number, high: number, options: { log?: boolean } = {}): Range {
    checkOptions("search.float", options, { log: BOOLEAN });
    return checkRange({ type: "float", low, high, log: options.log ?? false, step: 0 });
  },

  /** A whole number from `low` to `high`, both included. */
  int(
    this: void,
    low: number,
    high: number,
    options: { log?: boolean; step?: number } = {},
  ): Range {
    checkOptions("search.int", options, { log: BOOLEAN, step: COUNT });
    const { log = false, step = 1 } = options;
    return checkRange({ type: "int", low, high, log, step });
  },

  /** One of some values, in no order. They may be any JSON: text, numbers, lists, `linear(...)`. */
  choice<const Value>(this: void, values: readonly Value[]): Choice<Value> {
    const refuse = (reason: string): OptionError =>
      new OptionError(`search.choice was given ${inspect(values)} but needs ${reason}.`);
    if (!Array.isArray(values) || values.length === 0) throw refuse("a list of at least one value");
    if (!isJson(values)) {
      throw refuse(
        "values that JSON can hold, since a study stores them. For a function or a class, " +
          "search its name and look that up in the objective",
      );
    }
    const texts = values.map((value) => JSON.stringify(value));
    if (new Set(texts).size < texts.length) throw refuse("each value only once");
    return { type: "choice", values: texts.map((text) => JSON.parse(text) as Value) };
  },
};

function checkRange(range: Range): Range {
  const { type, low, high, log, step } = range;
  const refuse = (reason: string): OptionError =>
    new OptionError(
      `search.${type} was given ${inspect(low)} and ${inspect(high)} but needs ${reason}.`,
    );
  if (![low, high, high - low].every(type === "int" ? Number.isSafeInteger : Number.isFinite)) {
    throw refuse(`two ${type === "int" ? "whole" : "finite"} numbers`);
  }
  if (low >= high) throw refuse("a low end, and then a higher one");
  if (log && low <= 0) throw refuse("ends above 0 for a log scale");
  if (log && step > 1) throw refuse("either a log scale or a step, not both");
  if (step > 1 && (high - low) % step !== 0) throw refuse(`ends that steps of ${step} can join`);
  return range;
}

function isJson(value: unknown): boolean {
  if (Array.isArray(value)) return Array.from(value).every(isJson);
  if (isRecord(value)) return value.constructor === Object && Object.values(value).every(isJson);
  return value === null || Number.isFinite(value) || ["string", "boolean"].includes(typeof value);
}

/** A checked copy of a space, which may have come from a file or from untyped code. */
export function checkSpace(space: unknown): SearchSpace {
  const example = "such as { gamma: search.float(0.9, 0.999) }";
  if (!isRecord(space) || Object.keys(space).length === 0) {
    throw new OptionError(`The space is ${inspect(space)} but must name parameters, ${example}.`);
  }
  const entries = Object.entries(space).map(([name, value]): [string, Dimension] => {
    const given = value as Dimension | undefined;
    if (given?.type === "choice") return [name, search.choice(given.values)];
    const { type, low, high, log, step } = given ?? {};
    if (type === "float") return [name, search.float(low!, high!, { log })];
    if (type === "int") return [name, search.int(low!, high!, { log, step })];
    throw new OptionError(
      `The space's ${name} is ${inspect(value)} but must come from search.float, search.int or ` +
        `search.choice, ${example}.`,
    );
  });
  return Object.fromEntries(entries);
}

/** Whether `dimension` can give `value`. */
export function allows(dimension: Dimension, value: unknown): boolean {
  if (dimension.type === "choice") return indexOfChoice(dimension, value) >= 0;
  const { low, high, step } = dimension;
  const isWithin = typeof value === "number" && value >= low && value <= high;
  return isWithin && (step === 0 || (value - low) % step === 0);
}

export function indexOfChoice({ values }: Choice, value: unknown): number {
  return values.findIndex((one) => one === value || isDeepStrictEqual(one, value));
}

/** A dimension as a space's file writes it, such as `log(0.001, 0.1)`. */
export function describeDimension(dimension: Dimension): string {
  if (dimension.type === "choice") return JSON.stringify(dimension.values);
  const { type, low, high, log, step } = dimension;
  const name = log ? { float: "log", int: "logint" }[type] : type;
  return `${name}(${[low, high, ...(step > 1 ? [step] : [])].join(", ")})`;
}
