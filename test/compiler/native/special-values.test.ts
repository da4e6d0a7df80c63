import { describe, expect, test } from "vitest";
import { tf } from "../../../compiler/tf.js";
import { NATIVE_TARGETS, runOnEngine } from "../../support/engines.js";

const SIZES = [0, 1e-40, 0.5, 1, 2.5, 3, 2 ** 31, 3e38, Infinity];
const VALUES = [NaN, ...SIZES.flatMap((x) => [x, -x])];
const shape = [VALUES.length ** 2, 1];
const PAIRS = [
  { shape, data: VALUES.flatMap((x) => VALUES.map(() => x)) },
  { shape, data: VALUES.flatMap(() => VALUES) },
];

const UNARY = `abs neg sqrt floor ceil round sign relu relu6 elu exp log log1p tanh sigmoid softplus
  sin cos asin acos atan`.split(/\s+/);
const BINARY = "add sub mul div maximum minimum atan2 mod floorDiv".split(" ");
const OPERATIONS = {
  ...Object.fromEntries(UNARY.map((name) => [name, (a) => tf[name](a)])),
  ...Object.fromEntries(BINARY.map((name) => [name, (a, b) => tf[name](a, b)])),
  // C's pow makes 1 of ±1 to an infinite power, and of 1 to NaN. JavaScript's makes NaN.
  pow: (a, b) => a.pow(b).where(a.abs().notEqual(1).logicalOr(b.isFinite()), 1),
  comparisons: (a, b) => [a.less(b), a.equal(b), a.notEqual(b)].map((x) => x.toFloat()),
  casts: (a) => [a.toInt().toFloat(), a.toBool().toFloat()],
  clipByValue: (a) => a.clipByValue(0, 1),
  reductions: (a, b) => ["max", "min", "sum", "argMax"].map((f) => a.concat(b, 1)[f](1).toFloat()),
};

/** The engines round differently, but must agree on NaN, the infinities and the sign of zero. */
const isAlike = (x, y) => Object.is(x, y) || Math.abs(x / y - 1) < 1e-5;

describe.runIf(NATIVE_TARGETS.length > 0)("special values come out as on wasm", () => {
  test.each(Object.entries(OPERATIONS))("%s", (_, compute) => {
    const expected = runOnEngine("wasm", PAIRS, compute).flat();
    for (const target of NATIVE_TARGETS) {
      const actual = runOnEngine(target, PAIRS, compute).flat();
      const differences = expected.flatMap((x, i) =>
        isAlike(x, actual[i])
          ? []
          : [[...PAIRS.map(({ data }) => data[i % shape[0]]), x, actual[i]]],
      );
      expect(differences).toEqual([]);
    }
  });
});
