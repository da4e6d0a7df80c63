// Actors run in this process here. test/interop/actors has them in real workers.
import { describe, expect, test, vi } from "vitest";
import {
  A3C,
  IMPALA,
  OptionError,
  Random,
  SpaceError,
  loadModel,
  makeVecEnv,
  stopGradient,
  tf,
} from "steady-rl";
import { Normalizer } from "../../../core/transforms/normalizer.js";
import { impalaLoss } from "../../../lib/algorithms/impala.js";
import { SharedMemory } from "../../../lib/actors/shared/shared-memory.js";
import { Actor } from "../../../lib/actors/actor/actor.js";
import { runActor } from "../../../lib/actors/actor/run-actor.js";
import { UnrollQueue } from "../../../lib/actors/learner/unroll-queue.js";
import { readSpec } from "../../../lib/actors/messages/spec.js";
import { FlatStatistics } from "../../../lib/actors/messages/statistics.js";
import { MessageError } from "../../../lib/actors/transport.js";
import { trainsAsItsGraph } from "../../../lib/model/custom/graph-gradients.js";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import { CPU_ENGINES } from "../../support/engines.js";
import { noisyFeatures } from "../../support/custom-networks.js";

const module = new URL("../../support/actor-envs.js", import.meta.url).href;
const SMALL = { seed: 0, threads: 1, nWorkers: 0, envsPerWorker: 2, nSteps: 4 };

/** One actor beside the learner, which waits for each update unless the queue has room. */
class InProcess extends IMPALA {
  sent = [];
  ownEnv;

  protected override setRemoteActors() {
    super.setRemoteActors({ key: "here", start: (run, code) => this.startActor(run, code) });
  }

  startActor(run, code) {
    const stopper = new AbortController();
    const link = {
      index: 3,
      serial: 0,
      signal: stopper.signal,
      weights: async () => {
        await new Promise(setImmediate);
        return run.weights();
      },
      send: (bytes) => run.deliver((this.sent[this.sent.length] = bytes)),
    };
    if (this.ownEnv) code.env = this.ownEnv;
    const playing = runActor(run.spec, code, link).catch((error) => run.fail(error));
    this.run = run;
    return { setActive() {}, tick() {}, close: () => (stopper.abort(), playing) };
  }
}

const sides = (options = {}) => ({ module, options });
const masked = new IMPALA("MlpPolicy", sides({ masked: true, side: 1 })).getEnv();

async function train(model, timesteps, callback = []) {
  const updates = [];
  await model.learn(timesteps, {
    callback: [callback, { onUpdate: ({ metrics }) => void updates.push(metrics) }],
  });
  return updates;
}

describe("IMPALA", () => {
  test("has the gradients of the paper's section 4.2", () => {
    // Three steps of one env and the row that they bootstrap from. The second ends an episode.
    const ratios = [2, 0.5, 0.25, 1];
    const batch = {
      oldLogProbs: tf.tensor(ratios).log().neg().sub(1),
      rewards: tf.tensor([1, 3, 4, 0]),
      dones: tf.tensor([0, 1, 0, 0]),
      weights: tf.ones([4]),
    };
    const numbers = { traceLambda: 1, clipRho: 1, clipTrace: 1, clipPgRho: 1 };
    const coefs = Object.fromEntries(
      Object.entries({ ...numbers, vfCoef: 0.5, entCoef: 0.1 }).map(([k, x]) => [k, tf.scalar(x)]),
    );
    const loss = (logProbs, values, entropy) => {
      const distribution = { logProb: () => logProbs, entropy: () => entropy };
      const options = { nSteps: 3, targets: "vtrace", augment: null, gamma: 0.5 };
      const mean = (rows, weights) => rows.mul(weights).mean();
      return impalaLoss({ distribution, values }, { batch, coefs, options, mean }).loss.mul(3);
    };
    const gradients = tf.grads(loss)([tf.fill([4], -1), tf.tensor([1, 2, 2, 8]), tf.ones([4])]);
    // v[2] − V[2] = 0.25 (4 + 0.5·8 − 2) = 1.5       v[1] − V[1] = 0.5 (3 − 2) = 0.5
    // v[0] − V[0] = 1 (1 + 0.5·2 − 1) + 0.5·1·0.5 = 1.25
    // With all clips at 1 these are also the advantages ρ (r + γ v[t+1] − V).
    const errors = [-1.25, -0.5, -1.5, 0];
    expect(gradients.map((gradient) => gradient.arraySync())).toEqual(
      [errors, errors, [-0.1, -0.1, -0.1, 0]].map((row) => row.map((x) => expect.closeTo(x, 5))),
    );
  });

  test("has compiled actors when its learner is on native TensorFlow", async () => {
    const model = new InProcess("MlpPolicy", masked, SMALL);
    await model.learn(8);
    const spec = await readSpec(model.run.spec, undefined);
    model.dispose();
    const parts = { ...spec.parts, options: { ...spec.parts.options, engine: "tfjs-node-gpu" } };
    const code = { env: masked.plan.recipe };
    const actor = await Actor.open({ ...spec, parts }, code, { index: 0, serial: 0 });
    expect(actor.setup.engine.name).toBe(CPU_ENGINES[0]);
    await actor.close();
  });

  test("finds an actor's probabilities again, with memory, masks and a batch of rollouts", async () => {
    const model = new InProcess("MlpLstmPolicy", masked, {
      ...SMALL,
      learningRate: 0,
      rolloutsPerUpdate: 2,
      policyKwargs: { netArch: [], lstmHiddenSize: 4 },
    });
    const random = new Random(0);
    const parameters = model.getParameters();
    for (const { data } of Object.values(parameters)) random.fillNormal(data);
    model.setParameters(parameters);
    const steps = [];
    const updates = await train(model, 40, {
      onStep: ({ actions, rewards, infos, firstEnvIndex, observations, truncated }) => {
        expect([...actions]).toEqual(infos.map(({ action }) => action));
        expect([...rewards]).toEqual(infos.map(({ reward }) => reward));
        expect(infos.map(({ index }) => index)).toEqual([firstEnvIndex, firstEnvIndex + 1]);
        expect([...observations.actionMasks]).toEqual([1, 1, 0, 1, 1, 0]);
        steps.push([observations.at(1)[1], truncated[1], infos[1].episode?.length]);
      },
      onEpisodeEnd: ({ envIndex, info }) => expect(envIndex).toBe(info.index),
    });
    model.dispose();
    // Three updates of 2 rollouts, each with 4 steps of 2 envs.
    expect([model.numTimesteps, model.numEpisodes]).toEqual([48, 16]);
    expect(steps.slice(3, 6)).toEqual([
      [1, false, undefined],
      [2, false, undefined],
      [0, true, 3],
    ]);
    expect(updates.map(({ approxKl }) => approxKl)).toEqual(
      [0, 0, 0].map(() => expect.closeTo(0, 6)),
    );
    expect(() => model.predict([1, 0], { state: null })).toThrow("action masks");
  });

  test("learns a side that only mirrored copies show, and values beyond a time limit", async () => {
    const augment = { module, export: "mirror" };
    const options = { ...SMALL, augment, gamma: 0.5, learningRate: 0.01, entCoef: 0 };
    const model = new InProcess("MlpPolicy", masked, { ...options, policyKwargs: { netArch: [] } });
    await train(model, 6000);
    const look = (side) => model.inspect([side, 2], { actionMask: [1, 1, 0] });
    expect(look(1).probabilities[1]).toBeGreaterThan(0.9);
    expect(look(-1).probabilities[0]).toBeGreaterThan(0.9);
    // 1 / (1 − γ). Taken for an end, the last step would be worth 1.
    expect(look(1).value).toBeCloseTo(2, 0.5);
    expect(model.numTimesteps).toBe(6000);

    // The module's path is neither saved nor sent, and one that is put into a file is not imported.
    const saved = await readCheckpoint(await model.serialize());
    for (const tree of [saved, await readCheckpoint(model.run.spec)]) {
      expect(JSON.stringify(tree)).not.toContain("actor-envs");
    }
    model.dispose();
    const crafted = { values: { ...saved.options.values, augment }, functions: [] };
    for (const tree of [saved, { ...saved, options: crafted }]) {
      const loaded = await loadModel(await serializeCheckpoint(tree), { env: masked });
      expect(loaded.options.augment).toBe(null);
      await expect(loaded.learn(8)).rejects.toThrow(/as augment.*give it again/s);
    }
  });

  test("keeps weights, optimizer, statistics, counters and budget in a checkpoint", async () => {
    const env = { source: "CartPole-v1", normalize: true, frameStack: 2 };
    const model = new InProcess("MlpPolicy", env, { ...SMALL, policyKwargs: { netArch: [4] } });
    const updates = await train(model, 160, { onUpdate: ({ numTimesteps }) => numTimesteps < 80 });
    const bytes = await model.serialize();
    // The first observations of 2 envs, and 80 more.
    expect(model.getEnv().venv.obsRms.count).toBeCloseTo(82);
    expect(updates.every(({ policyLag }) => policyLag >= 0 && policyLag <= 2)).toBe(true);
    model.dispose();

    const loaded = await InProcess.load(bytes, { env: "CartPole-v1" });
    const stateOf = async (source) => {
      const { parameters, preprocessing, training } = await readCheckpoint(source);
      return { parameters, preprocessing, learner: training.trainer.learner };
    };
    let atStart;
    const onTrainingStart = async () => void (atStart = await loaded.serialize());
    await loaded.learn(undefined, { callback: { onTrainingStart } });
    expect(await stateOf(atStart)).toEqual(await stateOf(bytes));
    expect(loaded.numTimesteps).toBe(160);
    expect((await stateOf(await loaded.serialize())).learner.nUpdates).toBe(20);
    expect(loaded.sent[0]).not.toEqual(model.sent[0]);
    loaded.dispose();
  });

  test("refuses a damaged rollout, and an actor with another env", async () => {
    const model = new InProcess("MlpPolicy", masked, { ...SMALL, policyKwargs: { netArch: [] } });
    await train(model, 8);
    const { run, sent } = model;
    const damaged = (change) => {
      const bytes = sent[0].slice();
      change(run.format.open(bytes));
      return bytes;
    };
    const messages = [
      sent[0].subarray(0, 100),
      sent[0].subarray(0, -5),
      damaged(({ actions }) => (actions[3] = 3)),
      damaged(({ actions }) => (actions[3] = 0.5)),
      damaged(({ inputs }) => (inputs[0][5] = NaN)),
      damaged(({ rewards }) => (rewards[0] = Infinity)),
      damaged(({ header }) => (header[0] = 1e6)),
      damaged(({ flags }) => flags.fill(0)),
    ];
    for (const bytes of messages) expect(() => run.deliver(bytes)).toThrow(MessageError);
    const unaligned = new Uint8Array([0, ...sent[0]]).subarray(1);
    expect(run.format.decode(unaligned)).toEqual(run.format.decode(sent[0]));

    await model.getEnv().close();
    model.ownEnv = { source: "CartPole-v1" };
    await expect(model.learn(8)).rejects.toThrow(SpaceError);
    model.dispose();
  });

  test.each([
    ["observation", /augment's observation\(\) failed/],
    ["action", /gave 2, which its own actionMask\(\) forbids/],
    ["actionMask", /has no actionMask\(\)/],
  ])("names a transform's wrong %s", async (part, message) => {
    const augment = { module, export: "broken", options: { part } };
    const policyKwargs = { netArch: [] };
    const model = new InProcess("MlpPolicy", masked, { ...SMALL, augment, policyKwargs });
    await expect(model.learn(8)).rejects.toThrow(message);
    model.dispose();
  });
});

test("A3C's lock is taken from its holder only when no steps are being taken", () => {
  const memory = new SharedMemory({ parameters: { data: new Float32Array(1) }, state: {} }, 0, 0);
  let nWaits = 0;
  const wait = vi.spyOn(Atomics, "wait").mockImplementation(() => {
    if (++nWaits < 3) memory.weights.version[0]++;
    return "timed-out";
  });
  memory.locked(() => memory.locked(() => {}));
  wait.mockRestore();
  expect(nWaits).toBe(3);
});

test("a full queue holds back whoever adds to it", async () => {
  const queue = new UnrollQueue(2);
  const freed = [];
  for (const id of [0, 1, 2, 3]) void queue.add(id).then(() => freed.push(id));
  await null;
  expect(freed).toEqual([0, 1]);
  expect(queue.take()).toBe(0);
  await null;
  expect(freed).toEqual([0, 1, 2]);
});

test("statistics from several actors add up to those of all their rows", () => {
  const random = new Random(0);
  const [learner, actor, whole] = [0, 1, 2].map(() => new Normalizer(masked.observationSpace));
  const [atLearner, atActor] = [new FlatStatistics(learner), new FlatStatistics(actor)];
  const published = new Float64Array(atLearner.size);
  for (let round = 0; round < 12; round++) {
    // Actors begin from statistics that are out of date.
    if (round % 3 === 0) atLearner.write(published);
    atActor.read(published);
    const rows = Float64Array.from({ length: 20 }, () => 1000 + round * random.normal());
    for (const { leafRms } of [actor, whole]) leafRms[0].update(rows);
    const seen = published.slice();
    atActor.since(seen);
    atLearner.merge(seen);
  }
  const numbers = ({ leafRms: [rms] }) => [rms.count, ...rms.mean, ...rms.var];
  expect(numbers(learner)).toEqual(numbers(whole).map((x) => expect.closeTo(x, 5)));
});

test("an actor scales by the spreads that were settled after cloning", () => {
  const [learner, actor] = [0, 1].map(
    () => new Normalizer(masked.observationSpace, { epsilon: null }),
  );
  const [known, copy] = [learner.leafRms[0], actor.leafRms[0]];
  known.update(Float64Array.from({ length: 20 }, (_, i) => i));
  learner.settleObservations();
  const published = new Float64Array(new FlatStatistics(learner).size);
  new FlatStatistics(learner).write(published);
  new FlatStatistics(actor).read(published);
  expect(copy.get()).toEqual(known.get());
});

const frozen = tf.sequential({ layers: [tf.layers.dense({ inputShape: [4], units: 3 })] });
frozen.trainable = false;

test.each([
  ["plain layers", true, (x, net) => net.dense("a", net.dense("b", x, 3).tanh(), 2)],
  ["a frozen LayersModel", true, (x, net) => net.dense("a", net.model("code", frozen, x), 2)],
  ["dropout and batch norm", false, noisyFeatures],
  ["a stopped gradient", false, (x, net) => net.dense("a", stopGradient(net.dense("b", x, 3)), 2)],
])("whether A3C's workers can train %s from a graph: %s", async (_, expected, extractor) => {
  const model = new A3C("MlpPolicy", "CartPole-v1", { policyKwargs: { extractor } });
  expect(trainsAsItsGraph(model.internals.parts.custom, model.observationSpace)).toBe(expected);
  if (!expected) await expect(model.learn(8)).rejects.toThrow(/workers need its code.*module/);
});

test("what workers cannot take is refused, with the form to use", async () => {
  const cartPole = await makeVecEnv("CartPole-v1");
  const make = (env, options) => () => new A3C("MlpPolicy", env, options);
  expect(make(cartPole)).toThrow(/no env or VecEnv.*module/);
  expect(make(() => cartPole)).toThrow(/cannot send a function.*module/);
  expect(make({ source: "CartPole-v1", normalise: true })).toThrow(/normalize/);
  expect(make({ module, export: "Absent" })).toThrow(/has no export/);
  expect(make("CartPole-v1", { nWorkers: 0 })).toThrow(OptionError);
  expect(make("CartPole-v1", { engine: "webgpu" })).toThrow(/use IMPALA/);
  const model = new IMPALA("MlpPolicy", "CartPole-v1", { ...SMALL, policyKwargs: { netArch: [] } });
  await expect(model.learn(8)).rejects.toThrow("nWorkers is 0");
  await expect(model.getEnv().reset()).rejects.toThrow(/makeVecEnv/);
});
