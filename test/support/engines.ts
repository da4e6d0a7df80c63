import { expect } from "vitest";
import { Random } from "../../core/random.js";
import { createEngine, startEngine } from "../../compiler/create-engine.js";
import { findNative } from "../../compiler/engines/native/find-native.js";
import { NativeEngine } from "../../compiler/engines/native/native-engine.js";
import { AVX2, AVX512 } from "../../compiler/targets/x86/target.js";
import { withGradients } from "../../compiler/gradients.js";
import { downloadAll } from "../../compiler/transfer.js";
import { tf } from "../../compiler/tf.js";
import { andThen } from "../../core/and-then.js";

const { target } = findNative();
/** The instruction sets that this machine can run, the best first. */
export const NATIVE_TARGETS = target === AVX512 ? [AVX512, AVX2] : target ? [AVX2] : [];
export const CPU_ENGINES = target ? ["native", "wasm"] : ["wasm"];

const named = process.env.STEADY_RL_TEST_ENGINE;
/** The compiled engine under test. The "webgpu" project runs the same tests on that engine. */
export const COMPILED = named ?? CPU_ENGINES[0];
export const ENGINES = named ? [named] : [...CPU_ENGINES, "tfjs"];

/**
 * An engine by its name or its native target, or on webgpu a promise of one. The functions below are
 * asynchronous in the same way.
 */
export function openEngine(name) {
  if (typeof name === "object") return new NativeEngine(name);
  return name === "webgpu" ? startEngine(name) : createEngine(name);
}

/** An input of normally distributed values. */
export function noise(shape, seed = 0) {
  const data = new Float32Array(tf.util.sizeFromShape(shape));
  new Random(seed, shape.join()).fillNormal(data);
  return { shape, data };
}

/** Runs `compute` once on `inputs` ({ shape, data, dtype? }), and returns what it gave. */
export function runOnEngine(name, inputs, compute) {
  return andThen(openEngine(name), (engine) => {
    const slots = inputs.map(({ shape, data, dtype }) => {
      const slot = engine.slot(shape, dtype);
      slot.data.set(data);
      slot.upload();
      return slot;
    });
    const outputs = resultShapes(inputs, compute).map((shape) => engine.slot(shape));
    engine.compile(slots, outputs, (tensors) => [compute(...tensors)].flat()).run();
    return andThen(downloadAll(outputs), () => {
      const results = outputs.map((slot) => Array.from(slot.data));
      engine.dispose();
      return results;
    });
  });
}

function resultShapes(inputs, compute) {
  return tf.tidy(() => {
    const tensors = inputs.map(({ shape, data, dtype }) =>
      tf.tensor(Array.from(data), shape, dtype === "int32" ? "int32" : "float32"),
    );
    return [compute(...tensors)].flat().map((result) => result.shape);
  });
}

/**
 * Compares the compiled engines with eager TF.js, with a tolerance relative to the largest value.
 * AVX2 and AVX-512 must agree exactly.
 */
export function expectEnginesToAgree(inputs, compute, tolerance = 2e-5) {
  const expected = runOnEngine("tfjs", inputs, compute);
  return andThen(runOnEngine(COMPILED, inputs, compute), (actual) => {
    expectClose(actual, expected, tolerance);
    if (COMPILED !== "native") return;
    expectClose(runOnEngine("wasm", inputs, compute), expected, tolerance);
    for (const other of NATIVE_TARGETS.slice(1))
      expect(runOnEngine(other, inputs, compute)).toEqual(actual);
  });
}

function expectClose(actual, expected, tolerance) {
  expected.forEach((values, output) => {
    const scale = values.filter(Number.isFinite).reduce((max, x) => Math.max(max, Math.abs(x)), 1);
    const differs = (x, i) => {
      const y = actual[output][i];
      return !Object.is(x, y) && !(Math.abs(x - y) <= tolerance * scale);
    };
    const index = values.findIndex(differs);
    const detail = `output ${output}[${index}]: ${actual[output][index]}, not ${values[index]}`;
    expect(index, detail).toBe(-1);
  });
}

/** Turns `forward` into a function that also returns its gradient for each float input. */
export function differentiated(forward) {
  return (...inputs) => {
    const floats = inputs.filter((input) => input.dtype === "float32");
    const { result, gradients } = withGradients(floats, () => {
      const outputs = [forward(...inputs)].flat();
      // Uneven weights, so that a misplaced element changes the gradient.
      const weighted = outputs.map((y) => y.mul(tf.tensor(noise(y.shape, 99).data, y.shape)).sum());
      return { outputs, loss: weighted.reduce((a, b) => a.add(b)) };
    });
    return [...result.outputs, ...gradients];
  };
}
