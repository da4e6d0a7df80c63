import { expect, test } from "vitest";
import { copyFrom, copyInto } from "../../core/copy-arrays.js";

const counting = (Type, length) => Type.from({ length }, (_, i) => 1 + (i % 200));

/** Zeros on shared memory, which start one element into it. */
const shared = (Type, length) =>
  new Type(new SharedArrayBuffer((length + 2) * Type.BYTES_PER_ELEMENT)).subarray(1, -1);

// Each length takes another way of copying.
const CASES = [3, 100, 5001].flatMap((length) => [
  [length, Float32Array, Float32Array],
  [length, Uint8Array, Uint8Array],
  [length, Float32Array, Int32Array],
]);

test.each(CASES)("%d elements go into their place, and come back", (length, Whole, Part) => {
  const [whole, part] = [shared(Whole, length + 5), counting(Part, length)];
  copyInto(whole, part, 3);
  expect([...new Whole(whole.buffer)]).toEqual([0, 0, 0, 0, ...part, 0, 0, 0]);

  const back = new Part(length);
  copyFrom(whole, back, 3);
  expect(back).toEqual(part);
});

test("a long array that does not fit is refused", () => {
  const whole = shared(Float32Array, 5000);
  expect(() => copyInto(whole, counting(Float32Array, 5000), 1)).toThrow(RangeError);
});
