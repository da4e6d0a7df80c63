import { readFileSync } from "node:fs";
import { expect } from "vitest";

export { ENGINES } from "./engines.js";

export function readReference(name) {
  return JSON.parse(
    readFileSync(new URL(`../reference/data/${name}.json`, import.meta.url), "utf8"),
  );
}

/** Each element must be within `absolute + relative · |expected|`. */
export function expectNear(actual, expected, { absolute = 1e-5, relative = 1e-5, what = "" } = {}) {
  expect(actual.length, what).toBe(expected.length);
  const index = Array.from(expected).findIndex(
    (value, i) => !(Math.abs(actual[i] - value) <= absolute + relative * Math.abs(value)),
  );
  expect(index, `${what}[${index}] is ${actual[index]}, not ${expected[index]}`).toBe(-1);
}

/** PyTorch's tensors by name, with dense weights turned from [out, in] to [in, out]. */
export function fromTorch(tensors) {
  const convert = (tensor) => {
    if (typeof tensor === "number") return { shape: [], data: [tensor] };
    const { shape, data } = tensor;
    if (shape.length !== 2) return { shape, data };
    const [rows, columns] = shape;
    const transposed = data.map((_, i) => data[(i % rows) * columns + Math.floor(i / rows)]);
    return { shape: [columns, rows], data: transposed };
  };
  return Object.fromEntries(Object.entries(tensors).map(([name, value]) => [name, convert(value)]));
}

export function camelCased(values) {
  const camel = (name) => name.replace(/^\w+\//, "").replace(/_(.)/g, (_, x) => x.toUpperCase());
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [camel(name), value]));
}
