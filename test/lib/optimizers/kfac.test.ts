import { Matrix, solve } from "ml-matrix";
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../../core/random.js";
import { useKfac } from "../../../lib/optimizers/kfac/curvature.js";
import { ParameterStore } from "../../../lib/parameters/parameter-store.js";
import { constant } from "../../../policies/initializers.js";
import { conv2d, dense } from "../../../policies/layers.js";
import { tf } from "../../../compiler/tf.js";
import { ENGINES, openEngine } from "../../support/engines.js";
import { SingleBatchFeed } from "../../../lib/data/data-source.js";
import { Learner } from "../../../lib/learner/learner.js";
import { Progress } from "../../../lib/training/progress.js";

const ROWS = 6;
const [RATE, DAMPING, DECAY] = [0.5, 0.01, 0.75];
const OPTIONS = { kfacClip: 1e9, damping: DAMPING, momentum: 0, coldIter: 0, maxGradNorm: 0.5 };

const random = new Random(0);
const draw = (rows, columns, mean = 0) =>
  Matrix.zeros(rows, columns).apply(function (i, j) {
    this.set(i, j, Math.fround(mean + random.normal()));
  });
const withOnes = (x) => x.clone().addColumn(new Array(x.rows).fill(1));
const moments = (x) => x.transpose().mmul(x).div(x.rows);
const damped = (fisher) => Matrix.add(fisher, Matrix.eye(fisher.rows).mul(DAMPING));
const solveFlat = (matrix, flat) => solve(matrix, Matrix.columnVector(flat)).to1DArray();
const near = (values) => values.map((value) => expect.closeTo(value, 3));
const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);

/**
 * Gives a function that takes a K-FAC step and returns it. Row i's log-likelihood is
 * `scores[i] · network(x[i])`, and the loss has the gradient that the step is given.
 */
async function stepper(engineName, network, sizes, { blockSize = 128, ...options } = {}) {
  const engine = await openEngine(engineName);
  onTestFinished(() => engine.dispose());
  const store = new ParameterStore(network.parameters);
  store.initialize(0);
  const data = { x: engine.slot([ROWS, sizes[0]]), scores: engine.slot([ROWS, sizes[1]]) };
  const gradient = engine.slot([store.values.length]);
  const policy = { parameters: store.specs, networks: { network }, actingName: "network" };
  const settings = {
    ...OPTIONS,
    statsDecay: DECAY,
    kfacBlockSize: blockSize,
    kfacUpdate: 1,
    ...options,
  };
  const all = { ...settings, learningRate: RATE, frozenParameters: [] };
  const batch = ({ read }) => ({
    input: read(data.x),
    scores: read(data.scores),
    weights: tf.ones([ROWS]),
  });
  const programs = (setup) => ({
    before: useKfac(
      setup,
      "network",
      ({ batch }) =>
        (network) =>
          network(batch.input).reshape([ROWS, -1]).mul(batch.scores).sum(1),
    ),
    step: setup.compile(({ descend, read }) =>
      descend("network", (network) => ({ loss: network().mul(read(gradient)).sum() })),
    ).run,
  });
  // Without an input, the network gives its own weights, for the loss.
  const flat = (weights) => tf.concat(store.specs.map(({ name }) => weights[name].flatten()));
  policy.networks.network = {
    ...network,
    apply: (weights, x) => (x ? network.apply(weights, x) : flat(weights)),
  };
  const learner = new Learner(
    { engine, policy, store, progress: new Progress(), options: () => all },
    {
      update: { programs },
      open: () => new SingleBatchFeed(batch, () => ({ rewards: [], observations: [] })),
    },
  );
  const step = async (x, scores, given) => {
    for (const [slot, values] of [
      [data.x, x.to1DArray()],
      [data.scores, scores.to1DArray()],
      [gradient, given],
    ]) {
      slot.data.set(values);
      slot.upload();
    }
    const before = [...store.values];
    try {
      await learner.update();
    } catch (error) {
      if (error.message.includes("the Fisher matrix")) return undefined;
      throw error;
    }
    return before.map((value, i) => (value - store.values[i]) / RATE);
  };
  return { step, store };
}

test.each(ENGINES)("a step solves each layer's Kronecker product, on %s", async (engine) => {
  const [first, second] = [dense("first", 2, 3), dense("second", 3, 2)];
  const network = {
    parameters: [
      ...first.parameters,
      ...second.parameters,
      { name: "shift", shape: [2], initialize: constant(0) },
    ],
    apply: (weights, x) => second.apply(weights, first.apply(weights, x).tanh()).add(weights.shift),
  };
  const { step, store } = await stepper(engine, network, [2, 2]);
  const [x, scores, gradient] = [draw(ROWS, 2), draw(ROWS, 2), draw(1, 19, 0).mul(0.1).to1DArray()];

  const hidden = withOnes(x)
    .mmul(Matrix.from1DArray(3, 3, store.values.subarray(0, 9)))
    .tanh();
  const back = scores
    .mmul(Matrix.from1DArray(3, 2, store.view("second.weight")).transpose())
    .mul(Matrix.pow(hidden, 2).neg().add(1));
  const fishers = [
    moments(withOnes(x)).kroneckerProduct(moments(back)),
    moments(withOnes(hidden)).kroneckerProduct(moments(scores)),
    // Outside any layer, only the diagonal is kept.
    Matrix.diag(scores.sum("column").map((sum) => sum ** 2 / ROWS)),
  ];
  const rest = [...gradient];
  const expected = fishers.flatMap((fisher) =>
    solveFlat(damped(fisher), rest.splice(0, fisher.rows)),
  );
  expect(await step(x, scores, gradient)).toEqual(near(expected));
});

test.each([
  ["valid", 1, [0, 1, 2]],
  ["same", 2, [-1, 1, 3]],
])("a %s convolution's factors are those of its windows", async (padding, stride, corners) => {
  const layer = conv2d("conv", [5, 5, 2], { filters: 2, size: 3, stride, padding });
  const network = {
    ...layer,
    apply: (weights, x) => layer.apply(weights, x.reshape([ROWS, 5, 5, 2])),
  };
  const { step } = await stepper(ENGINES[0], network, [50, 18]);
  const [x, scores, gradient] = [draw(ROWS, 50), draw(ROWS, 18), draw(1, 38).to1DArray()];

  const pixel = (image, y, z) =>
    Math.min(y, z) < 0 || Math.max(y, z) > 4 ? [0, 0] : image.slice(2 * (5 * y + z)).slice(0, 2);
  const window = (image, top, left) =>
    [0, 1, 2].flatMap((y) => [0, 1, 2].flatMap((z) => pixel(image, top + y, left + z)));
  const windows = x
    .to2DArray()
    .flatMap((image) => corners.flatMap((top) => corners.map((left) => window(image, top, left))));
  const fisher = moments(withOnes(new Matrix(windows)))
    .kroneckerProduct(moments(Matrix.from1DArray(9 * ROWS, 2, scores.to1DArray())))
    .mul(9);
  expect(await step(x, scores, gradient)).toEqual(near(solveFlat(damped(fisher), gradient)));
});

test("split factors keep their diagonal blocks, around the mean of the inputs", async () => {
  const { step } = await stepper(ENGINES[0], dense("layer", 4, 5), [4, 5], { blockSize: 3 });
  const [x, scores, gradient] = [
    draw(ROWS, 4, 2),
    draw(ROWS, 5),
    draw(1, 25).mul(0.01).to1DArray(),
  ];

  const blocks = (matrix) => matrix.apply((i, j) => i < 3 !== j < 3 && matrix.set(i, j, 0));
  const centered = blocks(moments(withOnes(x.clone().center("column"))));
  // [x, 1] = shift · [x − mean, 1]
  const shift = Matrix.eye(5)
    .setColumn(4, [...x.mean("column"), 1])
    .kroneckerProduct(Matrix.eye(5));
  const fisher = shift
    .mmul(damped(centered.kroneckerProduct(blocks(moments(scores)))))
    .mmul(shift.transpose());
  expect(await step(x, scores, gradient)).toEqual(near(solveFlat(fisher, gradient)));
});

test("a cold step is clipped, later ones are averaged in the trust region, and NaN is kept out", async () => {
  const options = { coldIter: 1, momentum: 0.5, kfacClip: 0.02 };
  const { step } = await stepper(ENGINES[0], dense("layer", 1, 2), [1, 2], options);
  const gradient = [3, 0, -4, 0];
  let [inputs, outputs, mass] = [Matrix.zeros(2, 2), Matrix.zeros(2, 2), 0];
  let velocity = [0, 0, 0, 0];
  for (let update = 0; update < 3; update++) {
    const [x, scores] = [draw(ROWS, 1), draw(ROWS, 2)];
    inputs = inputs.mul(DECAY).add(moments(withOnes(x)));
    outputs = outputs.mul(DECAY).add(moments(scores));
    mass = mass * DECAY + 1;
    const natural = solveFlat(damped(inputs.kroneckerProduct(outputs).div(mass ** 2)), gradient);
    const scale = Math.sqrt(0.02 / (RATE ** 2 * dot(natural, gradient)));
    expect(scale).toBeLessThan(1);
    if (update > 0) velocity = velocity.map((old, i) => 0.5 * old + 0.5 * scale * natural[i]);

    expect(await step(Matrix.mul(x, NaN), scores, gradient)).toBeUndefined();
    expect(await step(x, scores, gradient)).toEqual(
      near(update > 0 ? velocity : [0.3, 0, -0.4, 0]),
    );
  }
});
