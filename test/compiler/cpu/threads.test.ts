import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { sizeOf } from "../../../core/arrays.js";
import { Heap } from "../../../compiler/engines/cpu/heap.js";
import { instantiate } from "../../../compiler/engines/cpu/instantiate.js";
import { Governor } from "../../../compiler/engines/cpu/threads/governor.js";
import { arrangeInPhases } from "../../../compiler/engines/cpu/threads/phases.js";
import { splitSteps } from "../../../compiler/engines/cpu/threads/split-step.js";
import { Team } from "../../../compiler/engines/cpu/threads/team.js";
import { schedule } from "../../../compiler/passes/schedule.js";
import { tf } from "../../../compiler/tf.js";
import { WASM } from "../../../compiler/targets/wasm/target.js";
import { linkPhases } from "../../support/link-phases.js";
import {
  NATIVE_TARGETS,
  differentiated,
  expectEnginesToAgree,
  noise,
} from "../../support/engines.js";
import { graphOf } from "../../support/graphs.js";

const mlp = (x, w1, w2) => x.matMul(w1).tanh().matMul(w2).tanh();
const NETWORKS = {
  "two branches": {
    shapes: [
      [267, 9],
      [9, 64],
      [64, 64],
      [9, 70],
      [70, 61],
    ],
    forward: (x, a1, a2, c1, c2) => [mlp(x, a1, a2).logSoftmax(), mlp(x, c1, c2).square().mean()],
  },
  "one wide layer": {
    shapes: [
      [300, 40],
      [40, 270],
      [270, 530],
    ],
    forward: (x, w1, w2) => mlp(x, w1.div(8), w2.div(16)).sum(0),
  },
  "products that skip zeros": {
    shapes: [
      [260, 9],
      [9, 270],
      [270, 300],
    ],
    forward: (x, w1, w2) => x.matMul(w1).relu().matMul(w2.div(16)).relu().mean(0),
  },
  "a recurrence": {
    shapes: [
      [6, 160, 48],
      [48, 48],
      [48, 48],
    ],
    forward: (xs, w, u) =>
      tf.unstack(xs).reduce((h, x) => x.matMul(w).add(h.matMul(u)).div(8).tanh()),
  },
  convolutions: {
    shapes: [
      [7, 30, 30, 4],
      [5, 5, 4, 8],
      [3, 3, 8, 8],
    ],
    forward: (x, f1, f2) =>
      x.conv2d(f1, 1, "same").div(8).tanh().conv2d(f2, 2, "valid").mean([1, 2]),
  },
};

/** Compiles a step of gradient descent, in place, and hands out its tasks. */
function build({ shapes, forward }, threads, target) {
  const heap = new Heap();
  const slots = shapes.map((shape) => ({
    shape,
    dtype: "float32",
    data: heap.array(sizeOf(shape), "float32"),
  }));
  const compute = (inputs) => {
    const gradients = differentiated(forward)(...inputs).slice(-inputs.length);
    return inputs.map((input, i) => input.sub(gradients[i].mul(0.1)));
  };
  const steps = splitSteps(schedule(graphOf({ inputs: slots, outputs: slots, compute })), target);
  const phases = arrangeInPhases(steps, threads, target);
  const program = linkPhases(phases, heap, target);
  const resultOf = (runPhase) => {
    slots.forEach(({ shape, data }, i) => data.set(noise(shape, i).data));
    phases.reduce((first, { length }) => (runPhase(first, length), first + length), 0);
    return Buffer.concat(slots.map(({ data }) => Buffer.from(data.slice().buffer))).toString(
      "base64",
    );
  };
  return { program, phases, tasks: instantiate(program), resultOf };
}

function resultAlone(network, target) {
  const { tasks, resultOf } = build(network, 1, target);
  return resultOf(() => tasks[0]());
}

test.each(Object.entries(NETWORKS))("%s: still right when cut into pieces", (_, network) => {
  expectEnginesToAgree(network.shapes.map(noise), differentiated(network.forward), 2e-4);
});

const CASES = [WASM, ...NATIVE_TARGETS.slice(0, 1)].flatMap((target) =>
  Object.entries(NETWORKS).map(([name, network]) => [name, target.lanes, network, target]),
);

describe.each(CASES)("%s, on %d lanes", (_, __, network, target) => {
  test.each([2, 3, 8])(
    "gives the same bits with %d threads, whichever finishes first",
    (threads) => {
      const { phases, tasks, resultOf } = build(network, threads, target);
      expect(Math.max(...phases.map((phase) => phase.length))).toBeGreaterThan(1);
      const backwards = resultOf((first, count) =>
        tasks
          .slice(first, first + count)
          .reverse()
          .forEach((task) => task()),
      );
      expect(backwards === resultAlone(network, target)).toBe(true);
    },
  );

  test("gives the same bits on real threads", async () => {
    const expected = resultAlone(network, target);
    const { program, tasks, resultOf } = build(network, 3, target);
    const team = new Team();
    let doneHere = 0;
    const firstTask = team.enrol(
      program,
      tasks.map((task) => () => (doneHere++, task())),
    );
    for (let helped = 0; helped < 5;) {
      while (!team.muster(2)) await setTimeout(5);
      doneHere = 0;
      expect(
        resultOf((first, count) => team.runTogether(firstTask + first, count)) === expected,
      ).toBe(true);
      if (doneHere < tasks.length) helped++;
    }
    team.dismiss();
  });
});

test("a product of middling size is cut only if nothing else could run beside it", () => {
  const productsOf = (count) => {
    const inputs = Array.from({ length: count }, () => ({ shape: [256, 200], dtype: "float32" }));
    const outputs = inputs.map(() => ({ shape: [], dtype: "float32" }));
    const compute = (xs) => xs.map((x) => x.matMul(x.slice(0, 200)).max());
    const steps = splitSteps(schedule(graphOf({ inputs, outputs, compute })), WASM);
    return steps.filter((step) => step.kind === "matmul").length;
  };
  expect([productsOf(1), productsOf(2)]).toEqual([2, 2]);
});

describe("the governor", () => {
  let now = 0;

  /** The share of runs that used threads, when they take `share` of the `alone` milliseconds. */
  function shareThreaded(governor, share, { alone = 1, gap = 0 } = {}) {
    const runs = 2000 / alone;
    let threaded = 0;
    for (let run = 0; run < runs; run++) {
      threaded += governor.wantsThreads;
      const start = (now += gap);
      governor.record(start, (now += governor.wantsThreads ? share * alone : alone));
    }
    return threaded / runs;
  }

  test("never starts threads for short runs with other work between them", () => {
    expect(shareThreaded(new Governor(), 0.6, { alone: 0.05, gap: 0.1 })).toBe(0);
    expect(shareThreaded(new Governor(), 0.6, { alone: 0.05 })).toBeGreaterThan(0.9);
    expect(shareThreaded(new Governor(), 0.6, { gap: 10 })).toBeGreaterThan(0.9);
  });

  test("uses threads while they pay, drops them when the cores are taken, and comes back", () => {
    const governor = new Governor();
    expect(shareThreaded(governor, 0.6)).toBeGreaterThan(0.9);
    expect(shareThreaded(governor, 1.5)).toBeLessThan(0.05);
    expect(shareThreaded(governor, 0.6)).toBeGreaterThan(0.4);
    expect(shareThreaded(governor, 0.6)).toBeGreaterThan(0.9);
  });

  test("leaves a core alone for a small gain", () => {
    expect(shareThreaded(new Governor(), 0.95)).toBeLessThan(0.05);
  });
});
