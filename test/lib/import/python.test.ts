import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { readLiteral } from "../../../host/python/literal.js";
import { decodeNumbers, toNdArray } from "../../../host/python/numpy.js";
import { readPickle } from "../../../interop/import/python/pickle.js";
import { toPlain } from "../../../interop/import/python/plain.js";
import { TorchFile } from "../../../interop/import/python/torch.js";
import { PyName, PyObject, entriesOf } from "../../../host/python/values.js";
import { FormatError } from "../../../core/file-format.js";
import { mutate } from "../../support/mutate.js";
import { ndArray, pickle, pyCall, torchFiles } from "../../support/sb3-files.js";
import { zip } from "../../support/zip-files.js";

const read = (instructions: string) => readPickle(Buffer.from(`\x80\x04${instructions}`, "latin1"));

/** Each mutant must be read or be refused, and both must happen. */
function fuzz(sample: Buffer, count: number, parse: (bytes: Buffer) => unknown) {
  const random = new Random(0);
  let refused = 0;
  for (let i = 0; i < count; i++) {
    try {
      parse(mutate(sample, random));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      refused++;
    }
  }
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(count);
}

describe("a pickle", () => {
  test.each([
    ["K\xff.", 255],
    ["M\x01\x01.", 257],
    ["J\xfe\xff\xff\xff.", -2],
    ["\x8a\x05\x00\x00\x00\x00\xff.", -(2 ** 32)],
    ["\x8c\x02\xc3\xa9.", "é"],
    [
      "]\x94(K\x01K\x02eh\x00\x86.",
      [
        [1, 2],
        [1, 2],
      ],
    ],
    ["}\x8c\x01aNs.", new Map([["a", null]])],
  ])("is read: case %#", (instructions, value) => expect(read(instructions)).toEqual(value));

  test("that asks for a call gives only a record of it", () => {
    const value = readPickle(pickle(pyCall("os.system", ["echo hello"])));
    expect(value).toEqual(new PyObject(new PyName("os.system"), ["echo hello"]));
  });

  test.each([
    ["\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.", /cut off/],
    ["K\x01", /cut off/],
    ["h\x07.", /reference to nothing/],
    ["K\x01(\x85.", /too few values/],
    ["I1\n.", /instruction 0x49/],
    ["(".repeat(1_000_001), /limit of 1000000 instructions/],
  ])("is refused: case %#", (text, message) => expect(() => read(text)).toThrow(message));

  test("that contains itself, or doubles at each level, does not become settings", () => {
    expect(() => toPlain(read("]\x94h\x00a."))).toThrow(/limit of 16 levels/);
    const wide = Array.from(
      { length: 12 },
      (_, i) => `(${`h${String.fromCharCode(i)}`.repeat(9)}t\x94`,
    );
    expect(() => toPlain(read(`N\x94${wide.join("")}.`))).toThrow(/100000 values/);
  });

  test("is read or refused, however it is mutated", () => {
    const array = ndArray(Int16Array.of(1, 2, 3, 4), "i2", [2, 2], true);
    const sample = pickle({ a: [array, null, true, 1], b: pyCall("m.C", [], { c: "text" }) });
    fuzz(sample, 10_000, (bytes) => toPlain(readPickle(bytes)));
    fuzz(
      Buffer.from("\x80\x04}\x94(K\x01]\x94h\x01aM\x01\x02cm\nC\n)\x81q\x02h\x00bu.", "latin1"),
      10_000,
      (bytes) => entriesOf(readPickle(bytes)),
    );
  });
});

test("NumPy's arrays come in row-major order, in types that JavaScript has", () => {
  const columns = ndArray(BigInt64Array.of(1n, 4n, 2n, 5n, 3n, -6n), "i8", [2, 3], true);
  expect(toNdArray(readPickle(pickle(columns)))).toEqual({
    shape: [2, 3],
    dtype: "float64",
    data: Float64Array.of(1, 2, 3, 4, 5, -6),
  });
  const halves = new Uint8Array(Uint16Array.of(0x3e00, 0xfc00, 1).buffer);
  expect([...decodeNumbers(halves, "<f2")]).toEqual([1.5, -Infinity, 2 ** -24]);
  expect(() => decodeNumbers(halves, ">f2")).toThrow(/little-endian/);
});

test.each([
  [[3], [2]],
  [[2 ** 30], [0]],
])(
  "a tensor of the shape %j and strides %j cannot reach past 4 numbers",
  async (shape, strides) => {
    const files = torchFiles((tensor) => ({ w: tensor(shape, [1, 2, 3, 4], strides) }));
    const file = await TorchFile.read(await zip(files, { compress: false }));
    expect(() => file.tensors()).toThrow(/larger than its numbers/);
  },
);

describe("a Python literal", () => {
  const SAMPLE = `dict(a=[1, -2.5e-1, 1_000], b=(nn.ReLU,), c={'d': None, "e": (True)},\n f=(),)`;

  test("is read as plain values", () => {
    expect(readLiteral(SAMPLE)).toEqual({
      a: [1, -0.25, 1000],
      b: [new PyName("nn.ReLU")],
      c: { d: null, e: true },
      f: [],
    });
  });

  test("that is JSON too has JSON's value", () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom("a", "b c", "__proto__"), tie("value")),
      ),
    }));
    const agrees = (json: unknown) => {
      const text = JSON.stringify(json, null, 1);
      expect(JSON.stringify(readLiteral(text), null, 1)).toBe(text);
    };
    fc.assert(fc.property(value, agrees), { seed: 0 });
  });

  test.each([
    ["__import__('os')", /calls __import__/],
    ["[64] * 2", /has "\* 2".*not expressions/],
    ["dict(a=1, a=2)", /gives "a" twice/],
    ["dict(a=1", /ends where "," or "\)" belongs/],
    ["[".repeat(10_000), /over 32 levels/],
  ])("is refused: case %#", (text, message) => expect(() => readLiteral(text)).toThrow(message));

  test("is read or refused, however it is mutated", () => {
    fuzz(Buffer.from(SAMPLE), 10_000, (bytes) => readLiteral(bytes.toString("latin1")));
  });
});
