import { FormatError, inspect, isRecord } from "../../core/index.js";
import { argumentsIn, counterpart, inCamelCase } from "../../interop/import/sb3/arguments.js";
import type { Arguments } from "../../interop/import/sb3/arguments.js";

/** The wrappers that do here what they do in Python, and any arguments with other names. */
const WRAPPERS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  AtariWrapper: {},
  ClipAction: {},
  FrameSkip: {},
  RescaleAction: { minAction: "low", maxAction: "high" },
  TimeLimit: {},
};

/** The zoo lists classes by their paths, each alone or as the one key above its arguments. */
export function classesIn(value: unknown): { name: string; kwargs: Arguments }[] {
  return [value].flat().map((item) => {
    if (typeof item === "string") return { name: item, kwargs: {} };
    const [first, ...more] = isRecord(item) ? Object.entries(item) : [];
    if (first && more.length === 0) return { name: first[0], kwargs: argumentsIn(first[1]) };
    throw new FormatError(`it has ${inspect(item)} where a class belongs. Check its indentation.`);
  });
}

/** An entry's `env_wrapper` as our `wrappers`. */
export function translateWrappers(value: unknown): Arguments[] {
  const advice = ` Wrap the env in a .py file of your own, and give --wrappers "[]" to skip these.`;
  return classesIn(value).map(({ name, kwargs }) => {
    const renamed = counterpart("env_wrapper", name, WRAPPERS, advice);
    const options = Object.entries(inCamelCase(kwargs)).map(
      ([key, option]) => [Object.hasOwn(renamed, key) ? renamed[key] : key, option] as const,
    );
    return { name: name.split(".").at(-1), options: Object.fromEntries(options) };
  });
}
