import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { findBlas } from "../../compiler/engines/wasm/blas/find-blas.js";
import { tf } from "../../compiler/tf.js";
import { differentiated, expectEnginesToAgree, noise, runOnEngine } from "../support/engines.js";

// The Python environment of the interop tests includes OpenBLAS.
const OPENBLAS = join(dirname(process.env.STEADY_RL_PYTHON), "..", "lib", "libopenblas.so.0");

beforeEach(() => {
  vi.stubEnv("STEADY_RL_BLAS", OPENBLAS);
  return () => vi.unstubAllEnvs();
});

test("OpenBLAS is found, passes its check, and leaves the environment as it was", () => {
  const before = { ...process.env };
  expect(findBlas().blas.description).toContain("OpenBLAS");
  expect({ ...process.env }).toEqual(before);
});

test.each([
  [64, 64, 64],
  [9, 515, 31],
  [300, 70, 530],
  [1, 300, 300],
])("a %d×%d×%d product and its gradients agree with TF.js", (rows, depth, columns) => {
  const inputs = [noise([rows, depth]), noise([depth, columns], 1)];
  expectEnginesToAgree(
    inputs,
    differentiated((a, b) => tf.matMul(a, b)),
  );
});

test("batches, slices and broadcasts are multiplied rightly", () => {
  expectEnginesToAgree([noise([3, 70, 80])], (x) => [
    tf.matMul(x, x, true, false),
    tf.matMul(x.slice([0, 5, 3], [3, 60, 70]), x.reverse(1)),
    tf.matMul(x.slice([0, 0, 0], [3, 1, 70]).broadcastTo([3, 50, 70]), x),
  ]);
});

test("large products really go to BLAS, whose sums round differently", () => {
  const product = () => runOnEngine("wasm", [noise([64, 700]), noise([700, 64])], tf.matMul);
  const withBlas = product();
  vi.stubEnv("STEADY_RL_BLAS", "none");
  expect(product()).not.toEqual(withBlas);
});

test("a library that was named but is missing is an error", () => {
  vi.stubEnv("STEADY_RL_BLAS", "no-such-library.so");
  expect(findBlas).toThrow(/no-such-library.so cannot be loaded.*"none"/);
});

// It is a race, so each is tried several times.
test.each([
  ["dismiss", 2],
  ["exit", 12],
])("%s does not abort the process while a helper is loading the BLAS", (ending, tries) => {
  const script = join(import.meta.dirname, "../support/stop-helpers.js");
  for (let i = 0; i < tries; i++) {
    const { status, stderr } = spawnSync(process.execPath, [script, OPENBLAS, ending]);
    expect([status, String(stderr)]).toEqual([0, ""]);
  }
});

test("an actor's thread is not stopped while it loads the BLAS", () => {
  const script = join(import.meta.dirname, "../support/stop-actor.js");
  const { status, stdout, stderr } = spawnSync(process.execPath, [script]);
  expect([status, String(stdout), String(stderr)]).toEqual([0, "loaded", ""]);
});
