import { expect, test } from "vitest";
import { OptionError, Random } from "steady-rl/vec-env";

const draw = (count, next) => Array.from({ length: count }, next) as number[];
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Pearson's statistic for outcomes that should all be equally likely. */
function chiSquare(outcomes, kinds) {
  const counts = new Map();
  for (const outcome of outcomes) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  expect(counts.size).toBe(kinds);
  const expected = outcomes.length / kinds;
  return [...counts.values()].reduce((sum, count) => sum + (count - expected) ** 2 / expected, 0);
}

test("bits follow xoshiro128**", () => {
  const random = new Random();
  random.setState([1, 2, 3, 4]);
  // Each output is rotl(5·s1, 7)·9, and s1 goes 2, 2^3^1 = 0, 0^1026^7 = 1029.
  expect(draw(3, () => random.bits())).toEqual([10 * 128 * 9, 0, 5 * 1029 * 128 * 9]);
});

test("a seed repeats, and other seeds and streams differ; 0 is a seed", () => {
  const first = (...args) => new Random(...args).bits();
  expect(first(0)).toBe(first(0));
  expect(new Set([first(0), first(1), first(2 ** 32), first(0, "a"), first(), first()]).size).toBe(
    6,
  );
});

test("neighbouring seeds give unrelated first values", () => {
  const pairs = draw(
    8000,
    (_, i) => 4 * new Random(2 * i).integer(4) + new Random(2 * i + 1).integer(4),
  );
  // The 99.99th percentile for 15 degrees of freedom.
  expect(chiSquare(pairs, 16)).toBeLessThan(44.3);
});

test("a state survives JSON and goes on exactly", () => {
  const random = new Random(3);
  random.normal();
  const copy = new Random();
  copy.setState(JSON.parse(JSON.stringify(random.getState())));
  expect(draw(9, () => copy.normal())).toEqual(draw(9, () => random.normal()));
});

test("normal values have the right moments", () => {
  const values = new Float64Array(100_000);
  new Random(0).fillNormal(values);
  // Each bound is about five standard errors.
  expect(Math.abs(mean(values))).toBeLessThan(0.016);
  expect(Math.abs(mean(values.map((x) => x ** 2)) - 1)).toBeLessThan(0.023);
  expect(Math.abs(mean(values.map((x) => x ** 4)) - 3)).toBeLessThan(0.16);
});

test.each([0, 2 ** 32 - 1])("uniform values avoid their ends, even for the bits %d", (bits) => {
  const random = Object.assign(new Random(0), { bits: () => bits });
  const filled = new Float32Array(1);
  random.fillUniform(filled);
  for (const value of [random.uniform(), filled[0]]) expect(value > 0 && value < 1).toBe(true);
  expect(random.integer(7)).toBe(bits === 0 ? 0 : 6);
});

test("shuffle makes every order equally likely", () => {
  const random = new Random(0);
  const orders = draw(6000, () => {
    const items = [1, 2, 3];
    random.shuffle(items);
    return items.join();
  });
  // The 99.99th percentile for 5 degrees of freedom.
  expect(chiSquare(orders, 6)).toBeLessThan(25.8);
});

test("bad seeds and states are refused", () => {
  for (const seed of [-1, 0.5, NaN, "1", null]) expect(() => new Random(seed)).toThrow(OptionError);
  for (const state of [undefined, "abcd", [1, 2, 3], [0, 0, 0, 0], [1, 2, 3, "4"]]) {
    expect(() => new Random().setState(state)).toThrow(OptionError);
  }
});

test("calls that could mean two things are refused with what to write", () => {
  const random = new Random(1);
  expect(() => random.integer(1, 7)).toThrow(
    "1 + random.integer(6) to exclude 7, or 1 + random.integer(7) to include it",
  );
  expect(() => random.integer()).toThrow("was given undefined");
  expect(() => random.uniform(10)).toThrow("random.uniform(0, 10)");
  expect(random.getState()).toEqual(new Random(1).getState());
});

test("normal takes a mean and a deviation, and shuffle returns its items", () => {
  expect(new Random(1).normal(10, 2)).toBe(10 + 2 * new Random(1).normal());
  const items = [1, 2, 3];
  expect(new Random(1).shuffle(items)).toBe(items);
});
