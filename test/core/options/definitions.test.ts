import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { OptionError } from "../../../core/errors.js";
import * as o from "../../../core/options/index.js";
import { ALGORITHMS } from "../../../lib/algorithms/index.js";

const SCHEMAS = [...new Set(Object.values(ALGORITHMS))].map(({ optionSchema }) => optionSchema);

describe("a definition", () => {
  test.each([
    [{ weight: 0.5 }, `Mine's option "weight" is 0.5, which is not an option`],
    [{ weight: o.number }, `"weight" is a function, which is not an option`],
    [{ weight: { default: 1 } }, `"weight" is {default: 1}, which is not an option`],
    [{ weight: o.number({ minimum: 0 }) }, `"weight" needs a default`],
    [{ weight: o.number(0.5) }, `"weight" needs a default`],
    [{ rate: o.schedule({ default: () => 1 }) }, `"rate" needs a default that a checkpoint can`],
    [
      { weight: o.number({ default: 2, minimum: 0, maximum: 1 }) },
      `"weight" was given 2 as its default but needs a number from 0 to 1.`,
    ],
    [{ rate: o.schedule({ default: -1 }) }, `"rate" was given -1 as its default`],
    [{ loss: o.choice(["a", "b"], { default: "c" }) }, `its default but needs "a" or "b"`],
    [{ loss: o.choice("a", { default: "a" }) }, `"loss" was given "a" as enum`],
    [{ weight: o.number({ default: 1, min: 0 }) }, `"weight" has no option "min". Use "minimum"`],
    [{ rate: o.schedule({ default: 1, max: 2 }) }, `"rate" has no option "max". Use "maximum"`],
    [
      { sizes: o.custom({ default: [], type: "array", items: { multipleOf: 2 } }) },
      `"sizes" has no option "multipleOf"`,
    ],
    [{ net: o.group("", { width: o.integer() }) }, `"net.width" needs a default`],
    [[o.number({ default: 1 })], "as its options but needs an object"],
  ])("%o is refused", (options, message) => {
    expect(() => o.checkOptionDefinitions("Mine", options)).toThrow(OptionError);
    expect(() => o.checkOptionDefinitions("Mine", options)).toThrow(message);
  });

  test("needs no descriptions", () => {
    const options = { entCoef: o.schedule({ default: 0 }), limit: o.integer({ default: null }) };
    o.checkOptionDefinitions("Mine", options);
    expect(o.resolveOptions(o.optionSchema("Mine", options), { limit: 3 })).toEqual({
      entCoef: 0,
      limit: 3,
    });
  });

  test.each(SCHEMAS)("of $title is sound, and is valid JSON Schema", (schema) => {
    o.checkOptionDefinitions(schema.title, schema.properties);
    expect(new Ajv().validateSchema(JSON.parse(JSON.stringify(schema)))).toBe(true);
  });
});

test("every option of the algorithms allows what ajv allows", () => {
  const ajv = new Ajv({ strict: false, strictNumbers: true });
  ajv.addKeyword({ keyword: "accepts", validate: (accepts, value) => accepts(value) });
  const atom = fc.oneof(
    fc.constantFrom(0, 1, -1, 0.5, 2, 64, 1e7, NaN, Infinity, null, true),
    fc.constantFrom("", "auto", "auto_1", "linear", "normal", "episode", "tanh"),
  );
  const key = fc.constantFrom("type", "from", "to", "pi", "vf", "qf", "sigma", "module");
  const part = fc.oneof(atom, fc.array(atom, { maxLength: 3 }));
  const kinds = [
    part,
    fc.dictionary(key, part, { maxKeys: 2 }),
    fc.record({ type: fc.constant("linear"), from: atom, to: atom }),
    fc.record({ type: fc.constant("normal"), sigma: part }),
  ];
  const values = kinds.flatMap((kind) => fc.sample(kind, { numRuns: 200, seed: 1 }));
  const options = SCHEMAS.flatMap((schema) => o.leavesOf(schema).map(({ option }) => option));
  for (const option of new Set(options)) {
    const validate = ajv.compile(option);
    const expected = (value) => (value === null && option.default === null) || validate(value);
    const wrong = values.filter((value) => o.allows(option, value) !== expected(value));
    expect(wrong, option.description).toEqual([]);
  }
});

describe("a function's options", () => {
  const OPTIONS = { path: o.required(o.PATH), every: o.withDefault(o.COUNT, 5), signal: o.SIGNAL };

  test("get their defaults, and instances are not copied", () => {
    class Writer {}
    const writer = new Writer();
    const schema = o.optionSchema("save", { ...OPTIONS, writer: o.OBJECT });
    const read = o.resolveOptions(schema, { path: "a", writer });
    expect(read).toEqual({ path: "a", every: 5, signal: undefined, writer });
    expect(read.writer).toBe(writer);
  });

  test.each([
    [{}, "save was given no path but needs a path."],
    [{ path: "a", every: 2 ** 53 }, "as every but needs a whole number of at least 1."],
    [{ path: "a", signal: {} }, "save was given {} as signal but needs an AbortSignal."],
    [{ pth: "a" }, 'no option "pth". Did you mean "path"? The options are path, every, signal.'],
    [{ constructor: 1 }, 'no option "constructor"'],
    ["a", 'save was given "a" but needs an object of options: path, every, signal.'],
  ])("%o is refused", (given, message) => {
    expect(() => o.checkOptions("save", given, OPTIONS)).toThrow(message);
  });
});
