import { expect, test } from "vitest";
import { PPO2 } from "steady-rl";
import { withGradients } from "../../compiler/gradients.js";
import { resolveOptions } from "../../core/options/index.js";
import { recurrentCore } from "../../policies/cores/core.js";
import { tf } from "../../compiler/tf.js";
import {
  COMPILED,
  differentiated,
  expectEnginesToAgree,
  noise,
  runOnEngine,
} from "../support/engines.js";
import { expectNear } from "../support/reference.js";
import { Script } from "../support/tasks.js";

const randomParameters = ({ parameters }) => parameters.map(({ shape }, i) => noise(shape, i));
const named = ({ parameters }, values) =>
  Object.fromEntries(parameters.map(({ name }, i) => [name, values[i]]));

function unrolled(core, starts) {
  return (features, state, ...values) => {
    const memory = { state, episodeStarts: tf.tensor1d(starts) };
    const output = core.apply(named(core, values), { features, memory });
    return [output.features, output.state];
  };
}

test("a layer-norm LSTM follows its equations", async () => {
  const core = recurrentCore("core", 1, { kind: "lnLstm", hiddenSize: 3, layers: 1 });
  const inputs = [noise([1, 1]), noise([1, 6]), ...randomParameters(core)];
  const [[x], state, wIh, wHh, bIh, bHh, ...norms] = inputs.map(({ data }) => [...data]);
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const norm = (values, which) => {
    const deviation = Math.sqrt(mean(values.map((v) => (v - mean(values)) ** 2)) + 1e-5);
    const [gain, shift] = norms.slice(2 * which);
    return values.map((v, i) => ((v - mean(values)) / deviation) * gain[i] + shift[i]);
  };
  const sigmoid = (z) => 1 / (1 + Math.exp(-z));
  const fromInput = norm(
    bIh.map((b, j) => b + x * wIh[j]),
    0,
  );
  const fromHidden = norm(
    bHh.map((b, j) => [0, 1, 2].reduce((sum, k) => sum + state[k] * wHh[12 * k + j], b)),
    1,
  );
  const z = fromInput.map((value, j) => value + fromHidden[j]);
  const c = [0, 1, 2].map(
    (k) => sigmoid(z[3 + k]) * state[3 + k] + sigmoid(z[k]) * Math.tanh(z[6 + k]),
  );
  const h = norm(c, 2).map((value, k) => sigmoid(z[9 + k]) * Math.tanh(value));
  expectNear((await runOnEngine(COMPILED, inputs, unrolled(core, [0])))[1], [...h, ...c]);
});

test("a stack of them compiles with the gradients that TF.js gives", () => {
  const core = recurrentCore("core", 3, { kind: "lnLstm", hiddenSize: 5, layers: 2 });
  const inputs = [noise([8, 3]), noise([2, core.stateSize]), ...randomParameters(core)];
  return expectEnginesToAgree(
    inputs,
    differentiated(unrolled(core, [0, 1, 0, 0, 1, 0, 0, 0])),
    1e-4,
  );
});

test.each([
  [{}, ["lstm_critic"]],
  [{ sharedLstm: true }, ["lstm_actor"]],
  [{ sharedLstm: true, enableCriticLstm: false }, []],
  [{ enableCriticLstm: false }, ["critic"]],
])("with %j, the value's gradient reaches %j", (sharing, expected) => {
  const policyKwargs = { lstmHiddenSize: 2, netArch: [], ...sharing };
  const options = resolveOptions(PPO2.optionSchema, { policyKwargs });
  const policy = PPO2.definition.networks(
    { ...new Script(), policyName: "MlpLstmPolicy" },
    options,
  ).policy;
  const gradients = runOnEngine("tfjs", randomParameters(policy), (...values) => {
    const memory = { state: tf.ones([1, policy.stateSize]), episodeStarts: tf.zeros([1]) };
    const input = { observations: [tf.ones([1, 1])], memory };
    const forward = () => ({ loss: policy.apply(named(policy, values), input).values.sum() });
    return withGradients(values, forward).gradients;
  });
  const reached = policy.parameters.filter((_, i) => gradients[i].some((x) => x !== 0));
  expect(new Set(reached.map(({ name }) => name.split(".")[0]))).toEqual(
    new Set([...expected, "value_net"]),
  );
});
