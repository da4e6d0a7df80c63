import fc from "fast-check";
import { expect, test } from "vitest";
import {
  Batch,
  Box,
  Dict,
  Discrete,
  MultiBinary,
  MultiDiscrete,
  Random,
  SpaceError,
  Tuple,
  spaceFromJson,
} from "steady-rl/vec-env";

const size = fc.integer({ min: 1, max: 7 });
const shape = fc.array(size, { maxLength: 3 });
const { space: anySpace } = fc.letrec((tie) => ({
  space: fc.oneof(
    { maxDepth: 2 },
    fc
      .record({
        shape,
        low: fc.constantFrom(-Infinity, -0.1, 0),
        high: fc.constantFrom(0.3, 5, Infinity),
        dtype: fc.constantFrom("float32", "float64"),
      })
      .map((options) => new Box(options)),
    fc
      .record({
        shape,
        low: fc.constant(1),
        high: fc.integer({ min: 1, max: 127 }),
        dtype: fc.constantFrom("int8", "uint8", "int16", "uint32"),
      })
      .map((options) => new Box(options)),
    fc.tuple(size, fc.integer({ min: -5, max: 5 })).map(([n, start]) => new Discrete(n, { start })),
    fc.array(size, { minLength: 1 }).map((nvec) => new MultiDiscrete(nvec)),
    size.map((n) => new MultiBinary(n)),
    fc.array(tie("space"), { minLength: 1, maxLength: 3 }).map((parts) => new Tuple(parts)),
    fc
      .dictionary(fc.constantFrom("a", "b", "9", "10"), tie("space"), { minKeys: 1, maxKeys: 3 })
      .map((parts) => new Dict(parts)),
  ),
}));

const forAnySpace = (check) =>
  fc.assert(fc.property(anySpace, fc.nat(), check), { seed: 0, numRuns: 200 });
const pack = (space, value) => Batch.from(space, [value]).at(0);

test("samples are members, repeat with their seed, and survive packing", () => {
  forAnySpace((space, seed) => {
    space.seed(seed);
    const values = [space.sample(), space.sample()];
    space.seed(seed);
    expect(space.sample()).toEqual(values[0]);
    expect(values.every((value) => space.contains(value))).toBe(true);
    expect([...Batch.from(space, values)]).toEqual(values);
  });
});

test("a space survives JSON, infinite bounds included", () => {
  forAnySpace((space, seed) => {
    const copy = spaceFromJson(JSON.parse(JSON.stringify(space)));
    expect(copy.equals(space)).toBe(true);
    expect(copy.sample(new Random(seed))).toEqual(space.sample(new Random(seed)));
  });
});

test("any value is either stored or refused with a SpaceError", () => {
  const property = fc.property(
    anySpace,
    fc.anything({ withTypedArray: true, withBigInt: true }),
    (space, value) => {
      try {
        pack(space, value);
      } catch (error) {
        expect(error).toBeInstanceOf(SpaceError);
        expect(space.contains(value)).toBe(false);
      }
    },
  );
  fc.assert(property, { seed: 0, numRuns: 500 });
});

test("a Box takes flat and nested arrays, but not another shape", () => {
  const box = new Box({ low: 0, high: 9, shape: [2, 3] });
  const flat = Float32Array.of(1, 2, 3, 4, 5, 6);
  expect(pack(box, [...flat])).toEqual(flat);
  expect(pack(box, [[1, 2, 3], Uint8Array.of(4, 5, 6)])).toEqual(flat);
  expect(() =>
    pack(box, [
      [1, 2],
      [3, 4],
      [5, 6],
    ]),
  ).toThrow(/has shape \[3, 2\]/);
  expect(() => pack(box, [1, 2, 3, 4, 5, "6"])).toThrow(/Element 5/);
  expect(box.contains([1, 2, 3, 4, 5, 10])).toBe(false);
  expect(box.contains([1, 2, 3, 4, 5, NaN])).toBe(false);
});

test.each([3, 100])(
  "a value of %d elements is never wrapped or rounded into whole numbers",
  (length) => {
    const bytes = new Box({ low: 0, high: 255, shape: [length], dtype: "uint8" });
    for (const element of [256, -1, 0.5]) {
      expect(() => pack(bytes, new Float32Array(length).fill(element))).toThrow(SpaceError);
    }
    const floats = new Box({ low: 0, high: 255, shape: [length] });
    for (const space of [bytes, floats]) {
      for (const Type of [Uint8ClampedArray, Float64Array]) {
        expect([...pack(space, new Type(length).fill(255))]).toEqual(new Array(length).fill(255));
      }
      expect(() => pack(space, new BigInt64Array(length))).toThrow(SpaceError);
    }
  },
);

test("whole-number spaces reach both their ends and nothing beyond", () => {
  const random = new Random(0);
  const seen = (space) =>
    [...new Set(Array.from({ length: 200 }, () => String(space.sample(random))))].sort();
  expect(seen(new Discrete(3, { start: -1 }))).toEqual(["-1", "0", "1"]);
  expect(seen(new Box({ low: 254, high: 255, shape: [1], dtype: "uint8" }))).toEqual([
    "254",
    "255",
  ]);
  expect(seen(new MultiDiscrete([1, 2]))).toEqual(["0,0", "0,1"]);
  expect([2, 0.5, "0", [0]].some((value) => new Discrete(2).contains(value))).toBe(false);
  expect(new MultiDiscrete([2, 3]).contains([2, 0])).toBe(false);
  expect(pack(new MultiBinary(2), [true, false])).toEqual(Uint8Array.of(1, 0));
});

test("a Dict ignores the order of its keys, and names the part that is wrong", () => {
  const [a, b] = [new Discrete(2), new Tuple([new Discrete(3), new MultiBinary(1)])];
  const dict = new Dict({ b, a });
  expect(dict.equals(new Dict({ a, b }))).toBe(true);
  expect(dict.equals(new Dict({ a: b, b: a }))).toBe(false);
  expect(dict.leaves.map((leaf) => leaf.path)).toEqual(["a", "b.0", "b.1"]);
  expect(() => pack(dict, { a: 0, b: [3, [0]] })).toThrow(/In part b: In part 0: 3 is not in/);
  expect(() => pack(dict, { a: 0, b: [0, [0]], c: 0 })).toThrow(/exactly the parts a, b/);
});

test.each(
  [
    () => new Box({ low: 0, high: 1 }),
    () => new Box(0, 1, [3]),
    () => new Box({ low: 1, high: 0, shape: [1] }),
    () => new Box({ low: NaN, high: 0, shape: [1] }),
    () => new Box({ low: [0, 0], high: [1, 1, 1] }),
    () => new Box({ low: 0, high: 300, shape: [1], dtype: "uint8" }),
    () => new Box({ low: 0, high: 1, shape: [1], dtype: "float" }),
    () => new Box({ low: 0, high: 1, shape: [1], dType: "uint8" }),
    () => new Box({ low: 0, high: 1, shape: [1e6, 1e6] }),
    () => new Discrete(0),
    () => new Discrete(2, { start: 0.5 }),
    () => new Discrete(3, -1),
    () => new Discrete(3, { starts: -1 }),
    () => new MultiDiscrete([2, 0]),
    () => new MultiBinary([2]),
    () => new Dict({}),
    () => new Tuple([3]),
    () => spaceFromJson({ type: "Text" }),
    () => spaceFromJson({ type: "Dict" }),
    () => spaceFromJson({ type: "Tuple" }),
  ].map((make) => [String(make).replace(/__\w+__\./g, ""), make]),
)("%s is refused", (_, make) => {
  expect(make).toThrow(SpaceError);
});
