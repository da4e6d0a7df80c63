import { expect, onTestFinished, test } from "vitest";
import { createEngine } from "../../compiler/create-engine.js";
import { tf } from "../../compiler/tf.js";

function compile(compute) {
  const engine = createEngine("wasm");
  const x = engine.slot([2]);
  x.data.set([1, 2]);
  engine.compile([x], [x], ([value]) => [compute(value)]).run();
  return [...x.data];
}

/** Puts TF.js as it is before any backend has started, until the test ends. */
function unsetBackend() {
  const engine = tf.engine();
  const { backendName, backendInstance } = engine;
  Object.assign(engine, { backendName: undefined, backendInstance: undefined });
  onTestFinished(() => void Object.assign(engine, { backendName, backendInstance }));
}

test("a backend that is unset stays unset, also when tracing throws", () => {
  unsetBackend();
  compile((x) => x.neg());
  expect(() => compile(() => JSON.parse("{"))).toThrow(SyntaxError);
  expect(tf.getBackend()).toBeUndefined();
});

test("a backend that is still starting goes on to start", async () => {
  unsetBackend();
  tf.registerBackend("slow", async () => tf.findBackend("cpu"));
  onTestFinished(() => tf.removeBackend("slow"));
  const starting = tf.setBackend("slow");
  expect(compile((x) => x.mul(2))).toEqual([2, 4]);
  await starting;
  expect(tf.getBackend()).toBe("slow");
});

test("a closed-over tensor is copied, and stays its owner's", () => {
  const scale = tf.tensor2d([[3, 5]]);
  const flat = scale.reshape([2]);
  const before = tf.memory().numTensors;
  expect(compile((x) => x.mul(scale).flatten().add(flat))).toEqual([6, 15]);
  expect(tf.memory().numTensors).toBe(before);
  expect(scale.add(1).arraySync()).toEqual([[4, 6]]);
});

test("reading a tensor's data says what to do instead", () => {
  expect(() => compile((x) => (x.dataSync()[0] > 0 ? x : x.neg()))).toThrow(/tf\.where/);
});

test("an operation that cannot be compiled is named", () => {
  expect(() => compile((x) => tf.acosh(x))).toThrow(/Acosh cannot be compiled/);
});

test("shapes that do not fit are refused", () => {
  expect(() => compile((x) => x.add([1, 2, 3]))).toThrow(/cannot be broadcast/);
  expect(() => compile((x) => tf.matMul(x.reshape([1, 2]), tf.ones([3, 2])))).toThrow(/matMul/);
});
