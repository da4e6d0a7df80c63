// Eager TF.js has wrong gradients of its own, so the judge here is the slope of the forward pass.
import { expect, test } from "vitest";
import { Random } from "../../core/random.js";
import { hessianVectorProduct, withGradients } from "../../compiler/gradients.js";
import { recordCalls } from "../../compiler/portable/record-calls.js";
import { replayGraph } from "../../compiler/portable/replay.js";
import { tf } from "../../compiler/tf.js";
import { KERNELS } from "../../compiler/trace/kernels/index.js";
import { downloadAll } from "../../compiler/transfer.js";
import { COMPILED, noise, openEngine } from "../support/engines.js";
import { OPERATIONS, drawCall } from "../support/operation-cases.js";

const SEEDS = [...Array(Number(process.env.STEADY_RL_TEST_SEEDS ?? 4)).keys()];
const STEP = 2 ** -9;
/** A result that changes by more in one step has no slope there, as with a comparison of equals. */
const JUMP = 0.2;

/** A call as a checkpoint would hold it. */
function graphOf({ inputs, compute }) {
  return recordCalls(
    (sources) => ({
      ...compute(...inputs.map(({ shape }, i) => sources.parameter(`${i}`, shape))),
    }),
    1,
  );
}

const flat = (tensors) => tf.concat(tensors.map((tensor) => tensor.flatten()));

/** Compiles a call. `run` takes all its inputs as one list, and gives the results and the gradient. */
function prepare(engine, { inputs, compute }, weights) {
  const slots = inputs.map(({ shape }) => engine.slot(shape));
  const size = slots.reduce((sum, { data }) => sum + data.length, 0);
  const [results, inTraining] = [engine.slot([weights.length]), engine.slot([weights.length])];
  const outputs = [results, inTraining, engine.slot([size])];
  const program = engine.compile(slots, outputs, (xs) => {
    const { result, gradients } = withGradients(xs, () => {
      const y = flat(compute(...xs));
      return { y, loss: y.mul(weights).sum() };
    });
    return [flat(compute(...xs)), result.y, flat(gradients)];
  });
  return async (values) => {
    let end = 0;
    for (const slot of slots) {
      slot.data.set(values.slice(end, (end += slot.data.length)));
      slot.upload();
    }
    program.run();
    await downloadAll(outputs);
    const [results, inTraining, gradient] = outputs.map(({ data }) => data.slice());
    return { results, inTraining, gradient };
  };
}

async function checkCall(call, engines) {
  const graph = graphOf(call);
  const replay = (...xs) =>
    Object.values(replayGraph(graph, 1, { inputs: {}, parameters: { ...xs } }));
  const sizes = Object.values(graph.outputs).map((i) =>
    tf.util.sizeFromShape(graph.tensors[i].shape),
  );
  // Uneven, so that a misplaced element shows. Positive, so that kinks do not cancel.
  const random = new Random(0);
  const weights = Float32Array.from({ length: sizes.reduce((a, b) => a + b) }, () =>
    random.uniform(0.5, 1.5),
  );
  const point = call.inputs.flatMap(({ data }) => [...data]);

  const run = prepare(engines.compiled, call, weights);
  const compiled = await run(point);
  const found = {
    compiled,
    eager: await prepare(engines.eager, call, weights)(point),
    stored: await prepare(engines.eager, { ...call, compute: replay }, weights)(point),
  };
  const scale = compiled.results.reduce((most, y) => Math.max(most, Math.abs(y)), 1);
  for (const [name, { results, inTraining }] of Object.entries(found)) {
    for (const values of [results, inTraining]) {
      const at = values.findIndex((y, i) => !(Math.abs(y - compiled.results[i]) <= 2e-5 * scale));
      expect(at, `${name} gives ${values[at]}, not ${compiled.results[at]}`).toBe(-1);
    }
  }

  // Each element moves alone. Then those that are equal move together, which keeps their ties.
  const groups = [...new Set(point)].map((x) => [...point.keys()].filter((i) => point[i] === x));
  const directions = [...point.map((_, i) => [i]), ...groups.filter(({ length }) => length > 1)];
  for (const moved of directions) {
    const slopes = [];
    let [rounding, jumps] = [0, false];
    for (const step of [-STEP, STEP]) {
      const { results } = await run(point.map((x, i) => (moved.includes(i) ? x + step : x)));
      const changes = Array.from(results, (y, i) => y - compiled.results[i]);
      slopes.push(changes.reduce((sum, change, i) => sum + change * weights[i], 0) / step);
      jumps ||= changes.some((change) => Math.abs(change) > JUMP);
      rounding += (Math.sqrt(changes.filter(Boolean).length) * scale * 2 ** -22) / STEP;
    }
    if (jumps) continue;
    // The two slopes are equal where the function is smooth. On a kink, anything between is right.
    const margin = rounding + 3e-3 * (1 + Math.min(...slopes.map(Math.abs)));
    const [low, high] = [Math.min(...slopes) - margin, Math.max(...slopes) + margin];
    for (const [name, { gradient }] of Object.entries(found)) {
      const slope = moved.reduce((sum, i) => sum + gradient[i], 0);
      if (slope >= low && slope <= high) continue;
      expect.fail(`${name} has the slope ${slope} along [${moved}], not ${slopes.join(" to ")}`);
    }
  }
}

test.each(OPERATIONS)("%s has its true gradient", async (operation) => {
  const engines = { compiled: await openEngine(COMPILED), eager: openEngine("tfjs") };
  for (const seed of SEEDS) {
    const call = drawCall(operation, seed);
    await checkCall(call, engines).catch((cause) => {
      expect.soft(false, `${cause.message} (${call.label})`).toBe(true);
    });
  }
  for (const engine of Object.values(engines)) engine.dispose();
});

/** The Hessian's product with a direction is how the gradient changes along it. */
async function checkCurvature({ inputs, compute }, engine) {
  const energy = (xs) =>
    flat(compute(...xs))
      .mul(0.5)
      .sin()
      .sum();
  const slots = inputs.map(({ shape }) => engine.slot(shape));
  const directions = inputs.map(({ shape }, i) => noise(shape, i));
  const size = slots.reduce((sum, { data }) => sum + data.length, 0);
  const outputs = [engine.slot([size]), engine.slot([size])];
  const program = engine.compile(slots, outputs, (xs) => {
    const vectors = directions.map(({ shape, data }) => tf.tensor(data, shape));
    const { gradients } = withGradients(xs, () => ({ loss: energy(xs) }));
    return [gradients, hessianVectorProduct(xs, vectors, () => energy(xs))].map(flat);
  });
  const runs = [];
  for (const step of [-STEP / 4, 0, STEP / 4]) {
    slots.forEach((slot, i) => {
      slot.data.set(inputs[i].data.map((x, at) => x + step * directions[i].data[at]));
      slot.upload();
    });
    program.run();
    await downloadAll(outputs);
    runs.push(outputs.map(({ data }) => data.slice()));
  }
  const [[before], [gradient, product], [after]] = runs;
  const margin = 0.01 * Math.max(1, ...gradient.map(Math.abs));
  product.forEach((given, i) => {
    const slopes = [gradient[i] - before[i], after[i] - gradient[i]].map((by) => (4 * by) / STEP);
    if (given >= Math.min(...slopes) - margin && given <= Math.max(...slopes) + margin) return;
    expect.fail(`element ${i} of the product is ${given}, not ${slopes.join(" to ")}`);
  });
}

// TF.js throws on the second gradient of a sum of no elements.
const TWICE = OPERATIONS.filter((name) => name !== "pieces with no elements");

test.each(TWICE)("%s has the true gradient of its gradient", async (operation) => {
  const engine = await openEngine(COMPILED);
  // Odd seeds lie on kinks, where the gradient jumps.
  for (const seed of SEEDS.filter((seed) => seed % 2 === 0)) {
    const call = drawCall(operation, seed);
    await checkCurvature(call, engine).catch((cause) => {
      expect.soft(false, `${cause.message} (${call.label})`).toBe(true);
    });
  }
  engine.dispose();
});

test("the cases use every kernel that can be traced", () => {
  const graphs = OPERATIONS.flatMap((name) => SEEDS.map((seed) => graphOf(drawCall(name, seed))));
  const used = new Set(graphs.flatMap(({ nodes }) => nodes.map(({ kernel }) => kernel)));
  // A graph never holds an Identity, which is what tf.clone calls.
  expect(Object.keys(KERNELS).filter((kernel) => !used.has(kernel))).toEqual(["Identity"]);
});
