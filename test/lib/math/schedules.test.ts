import { expect, test } from "vitest";
import { OptionError } from "../../../core/errors.js";
import { linear, scheduleValue } from "../../../core/schedules.js";

test("linear runs from its first value to its second, and no further", () => {
  const at = (remaining: number) => scheduleValue(linear(8, 4), remaining, "rate");
  expect([1, 0.75, 0, -0.1].map(at)).toEqual([8, 7, 4, 4]);
});

test("a function gets the progress remaining", () => {
  expect(scheduleValue((remaining) => remaining ** 2, 0.5, "rate")).toBe(0.25);
});

test.each([NaN, -1, undefined, "1"])("a function that returns %s is refused by name", (value) => {
  expect(() => scheduleValue(() => value as number, 1, "clipRange")).toThrow(/clipRange returned/);
});

test("linear needs both ends", () => {
  expect(() => linear(1e-3, undefined as never)).toThrow(OptionError);
});
