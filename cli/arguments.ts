import { InvalidArgumentError } from "commander";

/** A number as people type it, such as `3e-4` or `100_000`; NaN for anything else. */
export function parseNumber(text: string): number {
  return text.trim() === "" ? NaN : Number(text.replace(/(?<=\d)_(?=\d)/g, ""));
}

/** A parser for a flag that takes a whole number. */
export function wholeNumber(minimum: number): (text: string) => number {
  return (text) => {
    const value = parseNumber(text);
    if (Number.isSafeInteger(value) && value >= minimum) return value;
    throw new InvalidArgumentError(`It must be a whole number of at least ${minimum}.`);
  };
}

/** A parser for a flag that takes a length of time. */
export function seconds(text: string): number {
  const value = parseNumber(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError("It must be a number of seconds above 0.");
}
