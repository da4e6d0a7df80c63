import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { A2C, Random, SteadyError } from "steady-rl";
import { ARRAY_TYPES, sizeOf } from "../../../core/arrays.js";
import { Heap } from "../../../compiler/engines/cpu/heap.js";
import { instantiate } from "../../../compiler/engines/cpu/instantiate.js";
import { addressOfMemory, koffi } from "../../../compiler/engines/native/ffi.js";
import { createNode } from "../../../compiler/graph/graph.js";
import { viewOf } from "../../../compiler/graph/layout.js";
import { COPY } from "../../../compiler/graph/steps.js";
import { checkStep } from "../../../compiler/kernels/check-step.js";
import { schedule } from "../../../compiler/passes/schedule.js";
import { forRows } from "../../../compiler/portable/portable-graph.js";
import { replayGraph } from "../../../compiler/portable/replay.js";
import { tf } from "../../../compiler/tf.js";
import { dryRun } from "../../../compiler/trace/trace.js";
import { readGraph } from "../../../lib/model/custom/read-graph.js";
import { NATIVE_TARGETS, differentiated, noise } from "../../support/engines.js";
import { linkPhases } from "../../support/link-phases.js";
import { randomPrograms } from "../../support/random-programs.js";
import { graphOf } from "../../support/graphs.js";
import { mapValues } from "../../../core/serializable.js";

const PAGE = 4096;
const GUARD = 0xa5;
const RUNS = Number(process.env.GRAPH_RUNS ?? 60);
const SEED = Number(process.env.GRAPH_SEED ?? 2);

/**
 * Runs `compute` with each buffer between two pages that may not be touched, against the later one
 * or the earlier. A stray read there ends the process. The rest of its own pages hold guard values.
 */
function runFenced(target, inputs, compute, atEnd) {
  const heap = new Heap();
  const mprotect = koffi().load(null).func("int mprotect(uintptr_t, size_t, int)");
  const [fences, margins] = [[], []];
  const fenced = (length, dtype) => {
    const bytes = length * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
    const room = Math.ceil(bytes / PAGE) * PAGE;
    const first = heap.allocate(room + 2 * PAGE) + PAGE;
    const { buffer } = heap.memory;
    fences.push(first - PAGE, first + room);
    margins.push(Buffer.from(buffer, atEnd ? first : first + bytes, room - bytes).fill(GUARD));
    return new ARRAY_TYPES[dtype](buffer, atEnd ? first + room - bytes : first, length);
  };
  const setAccess = (flags) => {
    const base = addressOfMemory(heap.memory);
    for (const page of fences) expect(mprotect(base + BigInt(page), PAGE, flags)).toBe(0);
  };

  try {
    const slots = inputs.map(({ dtype = "float32", ...input }) => ({ ...input, dtype }));
    const shapes = dryRun(({ read }) => compute(...slots.map(read)).map((y) => y.shape));
    const outputs = shapes.map((shape) => ({ shape, dtype: "float32" }));
    const steps = schedule(graphOf({ inputs: slots, outputs, compute: (xs) => compute(...xs) }));
    // Intermediate results and constants become slots too.
    const homes = new Map();
    const rehoused = (view) => {
      const { size, dtype, slot, data: constant } = view.node;
      const owner = slot ?? view.node;
      if (!homes.has(owner)) {
        const data = fenced(size, dtype);
        data.set(slot?.data ?? constant ?? []);
        homes.set(owner, createNode({ kind: "slot", slot: { data } }, [], size, dtype));
      }
      return { ...view, node: homes.get(owner) };
    };
    const moved = steps.map((step) => ({
      ...step,
      reads: step.reads.map(rehoused),
      writes: step.writes.map(rehoused),
    }));
    const [run] = instantiate(linkPhases([[moved]], heap, target));
    setAccess(0);
    run();
    for (const margin of margins)
      expect(margin.equals(Buffer.alloc(margin.length, GUARD))).toBe(true);
    return outputs.map((slot) => Array.from(homes.get(slot)?.slot.data ?? []));
  } finally {
    setAccess(3);
    heap.release();
  }
}

/** Gives the results, which are the same on each instruction set and at either end of the pages. */
function expectToStayInside(inputs, compute, targets = NATIVE_TARGETS) {
  const [first, ...others] = targets.flatMap((target) =>
    [true, false].map((atEnd) => runFenced(target, inputs, compute, atEnd)),
  );
  for (const other of others) expect(other).toEqual(first);
  return first;
}

describe.runIf(NATIVE_TARGETS.length > 0 && process.platform === "linux")("machine code", () => {
  test("stays inside its buffers in random programs", () => {
    const property = fc.property(randomPrograms, ({ inputs, forward }) => {
      expectToStayInside(inputs, differentiated(forward));
    });
    fc.assert(property, { seed: SEED, numRuns: RUNS });
  });

  test("stays inside its buffers in products of any shape", () => {
    const length = fc.constantFrom(1, 3, 4, 7, 13, 17, 47, 65, 130, 261);
    const flag = fc.boolean();
    const property = fc.property(length, length, length, flag, flag, (m, k, n, flipA, flipB) => {
      const inputs = [noise(flipA ? [k, m] : [m, k], 1), noise(flipB ? [n, k] : [k, n], 2)];
      expectToStayInside(inputs, (a, b) => [tf.matMul(a, b, flipA, flipB)]);
    });
    fc.assert(property, { seed: SEED, numRuns: RUNS / 2 });
  });

  test("packs a transposed factor whose lines would clash in the cache", () => {
    const inputs = [noise([9, 1024], 1), noise([9, 259], 2)];
    expectToStayInside(inputs, (a, b) => [tf.matMul(a, b, true)]);
  });

  test("would give the same product if it skipped zeros", () => {
    const skipping = NATIVE_TARGETS.map((target) => ({ ...target, skipsZeros: true }));
    const compute = (a, b) => [a.relu().matMul(b)];
    expectToStayInside([noise([35, 150]), noise([150, 131])], compute, [
      ...NATIVE_TARGETS,
      ...skipping,
    ]);
  });

  test.each([1, 5, 16, 19, 37])("gives zeros for a wild index into rows of %d", (width) => {
    const wild = [3, -1, 2 ** 31 - 1, -(2 ** 31), 2 ** 30, 2 ** 32 / 4 / 16];
    const indices = { shape: [7], dtype: "int32", data: [2, ...wild] };
    const floats = { shape: [7], data: [2, 3, -1, 1e30, -1e30, Infinity, 2 ** 32] };
    for (const dtype of ["float32", "uint8"]) {
      const table = {
        shape: [3, width],
        dtype,
        data: Array.from({ length: 3 * width }, (_, i) => i),
      };
      const [rows, byFloats, sums] = expectToStayInside([table, indices, floats], (x, i, f) => [
        x.gather(i),
        x.gather(f.toInt()),
        tf.grad((y) => y.gather(i).sum())(x),
      ]);
      expect(rows).toEqual([...table.data.slice(2 * width), ...Array(6 * width).fill(0)]);
      expect(byFloats).toEqual(rows);
      expect(sums).toEqual([...Array(2 * width).fill(0), ...Array(width).fill(1)]);
    }
  });

  test("keeps more values in a loop than there are registers", () => {
    const inputs = Array.from({ length: 40 }, (_, i) => noise([5, 21], i));
    const results = expectToStayInside(inputs, (...xs) => xs.map((x, i) => x.mul(xs.at(i - 1))));
    results.forEach((result, i) => {
      const other = inputs.at(i - 1).data;
      expect(result).toEqual(Array.from(inputs[i].data.map((x, at) => x * other[at])));
    });
  });

  test("stays inside its buffers, or is refused, whichever number of a stored graph changes", () => {
    const extractor = (x, net) => {
      const grid = tf.image.resizeBilinear(tf.tile(x, [1, 2]).reshape([-1, 2, 4, 1]), [3, 3]);
      const maps = net.conv2d("conv", grid, { filters: 2, size: 2, padding: "same" });
      const pooled = tf.maxPool(maps, 2, 1, "valid").transpose([0, 3, 1, 2]);
      const joined = tf.concat(tf.split(pooled, 2, 1), 3).pad([
        [0, 0],
        [0, 0],
        [1, 0],
        [0, 1],
      ]);
      return joined.gather([2, 0], 2).slice([0, 0, 0, 1], [-1, 1, 2, 3]).softmax();
    };
    const model = new A2C("MlpPolicy", "CartPole-v1", { policyKwargs: { extractor, netArch: [] } });
    const original = model.inferenceGraph();
    const random = new Random(SEED);
    const pick = (items) => items[random.integer(items.length)];
    const numbers = (value) =>
      Object.keys(value ?? {}).flatMap((key) => {
        if (typeof value[key] === "number") return [[value, key]];
        return typeof value[key] === "object" ? numbers(value[key]) : [];
      });

    let ran = 0;
    for (let trial = 0; trial < 4 * RUNS; trial++) {
      const graph = structuredClone(original);
      const [holder, key] = pick(numbers(graph));
      holder[key] = pick([0, -1, 0.5, 1e5, holder[key] + 1, holder[key] - 1, 2 * holder[key]]);
      try {
        const named = Object.entries({ ...readGraph(graph).inputs, ...graph.parameters });
        const shapes = named.map(([, tensor]) => forRows(graph.tensors[tensor].shape, 3));
        if (shapes.some((shape) => sizeOf(shape) > 1e4)) continue;
        const compute = (...tensors) => {
          const byName = (_, name) => tensors[named.findIndex(([each]) => each === name)];
          const [inputs, parameters] = [graph.inputs, graph.parameters].map((part) =>
            mapValues(part, byName),
          );
          return Object.values(replayGraph(graph, 3, { inputs, parameters }));
        };
        runFenced(pick(NATIVE_TARGETS), shapes.map(noise), compute, trial % 2 === 0);
        ran++;
      } catch (error) {
        if (!(error instanceof SteadyError)) throw error;
      }
    }
    expect(ran).toBeGreaterThan(RUNS / 4);
  });
});

describe("a step is refused before it is compiled", () => {
  const view = (shape, changes = {}, dtype = "float32") => ({
    ...viewOf(createNode({ kind: "matmul" }, [], sizeOf(shape), dtype), shape),
    ...changes,
  });
  const copy = (read) => ({ kind: "loop", ...COPY, reads: [read], writes: [view([4])] });
  const step = (kind, a, b, c) => ({ kind, reads: [a, b], writes: [c] });

  test.each([
    ["an offset past the end", copy(view([4], { offset: 1 }))],
    ["a stride before the start", copy(view([4], { strides: [-1], offset: 2 }))],
    ["a fractional stride", copy(view([4], { strides: [0.5] }))],
    ["an offset that is no number", copy(view([4], { offset: NaN }))],
    ["a shorter operand", copy(view([3]))],
    ["factors of unequal depth", step("matmul", view([1, 2, 5]), view([1, 4, 2]), view([1, 2, 2]))],
    [
      "a factor of bytes",
      step("matmul", view([1, 2, 4], {}, "uint8"), view([1, 4, 2]), view([1, 2, 2])),
    ],
    ["too few gathered rows", step("gather", view([5, 2]), view([3]), view([2, 2]))],
    [
      "a table that repeats one row",
      step("gather", view([1, 2], { shape: [5, 2], strides: [0, 1] }), view([3]), view([3, 2])),
    ],
    ["narrower sums", step("scatter", view([3, 4]), view([3]), view([5, 2]))],
  ])("for %s", (_, wrong) => {
    expect(() => checkStep(wrong)).toThrow(/reach outside/);
  });
});
