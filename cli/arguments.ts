import { InvalidArgumentError, Option } from "commander";

/** A number as people type it, such as `3e-4` or `100_000`; NaN for anything else. */
export function parseNumber(text: string): number {
  return text.trim() === "" ? NaN : Number(text.replace(/(?<=\d)_(?=\d)/g, ""));
}

function numberParser(expected: string, accepts: (value: number) => boolean) {
  return (text: string): number => {
    const value = parseNumber(text);
    if (Number.isFinite(value) && accepts(value)) return value;
    throw new InvalidArgumentError(`It must be ${expected}.`);
  };
}

export const anyNumber = numberParser("a number, such as 0.001", () => true);
export const seconds = numberParser("a number of seconds above 0", (value) => value > 0);

export function wholeNumber(minimum: number): (text: string) => number {
  const accepts = (value: number): boolean => Number.isSafeInteger(value) && value >= minimum;
  return numberParser(`a whole number of at least ${minimum}`, accepts);
}

/** A flag that takes one of some words. */
export function choiceFlag(usage: string, help: string, ...words: string[]): Option {
  return new Option(usage, help).choices(words);
}
