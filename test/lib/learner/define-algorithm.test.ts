import { describe, expect, test } from "vitest";
import * as rl from "steady-rl";
import { ENGINES } from "../../support/engines.js";
import { Script } from "../../support/tasks.js";

const { actor, actorOptions, defineAlgorithm, option, rollout, rolloutOptions, tf } = rl;

const gain = ({ batch, descend, mean }) =>
  descend("actor", (actor) => ({
    loss: mean(actor(batch.input).distribution.logProb(batch.actions).mul(batch.returns)).neg(),
  }));

const define = (changes = {}) =>
  defineAlgorithm({
    name: "Mine",
    options: {
      ...rolloutOptions,
      ...actorOptions,
      bonus: option.schedule({ default: 1 }),
      flag: option.boolean({ default: false }),
    },
    networks: (setup, options) => ({ actor: actor(setup, options) }),
    data: rollout(),
    update: gain,
    ...changes,
  });

const SMALL = { nSteps: 4, seed: 0, normalize: false };

async function metricsOf(model, timesteps, callback = []) {
  const updates = [];
  await model.learn(timesteps, {
    callback: [callback, { onUpdate: ({ metrics }) => void updates.push({ ...metrics }) }],
  });
  return updates;
}

const qLearning = (update, options = {}) => ({
  options: { ...rl.replayOptions, ...rl.qNetworkOptions, ...options },
  networks: (setup, options) => ({ q: rl.withTarget(rl.qNetwork(setup, options)) }),
  data: rl.replay(),
  update,
});
const fitQ = ({ batch, descend, mean }) =>
  descend("q", (q) => ({ loss: mean(q(batch.input).qValues) }));

describe("a mistake in a definition is named", () => {
  const loss = (forward) => ({
    update: (step) => step.descend("actor", (actor) => forward(actor(step.batch.input), step)),
  });
  const also = (look) => ({ update: (step) => (look(step), gain(step)) });
  test.each([
    [{ name: undefined }, /no name/],
    [{ name: "../x" }, /"..\/x" as name/],
    [{ udpate: gain }, /no option "udpate". Did you mean "update"/],
    [{ data: rollout }, /as data but needs a source of data, such as rollout\(\)/],
    [{ update: {} }, /as update but needs a function/],
    [{ options: { ...actorOptions } }, /needs the option "nSteps". Put \.\.\.rolloutOptions/],
    [{ options: { ...rolloutOptions } }, /Put \.\.\.actorOptions/],
    [{ options: { ...rolloutOptions, ...actorOptions, rate: 0.1 } }, /Mine's option "rate"/],
    [
      { options: { ...option.without(rolloutOptions, "learningRate"), ...actorOptions } },
      /needs the option learningRate/,
    ],
    [{ networks: actor }, /must return an object with a name for each network/],
    [{ networks: () => ({ actor: 3 }) }, /gave 3 as "actor"/],
    [{ networks: () => ({ scale: rl.parameter("scale", [1]) }) }, /none that can choose actions/],
    [
      { networks: (...given) => ({ actor: actor(...given), twin: actor(...given) }) },
      /two parameters named "mlp_/,
    ],
    [{ update: () => ({}) }, /changes no network. Call descend\("actor"/],
    [{ update: async (step) => gain(step) }, /cannot be async/],
    [
      { update: ({ descend }) => descend("policy", () => ({})) },
      /names the network "policy", but its networks are actor/,
    ],
    [
      { update: (step) => ({ ...gain(step), rows: step.batch.returns }) },
      /metric "rows" has the shape \[4\]/,
    ],
    [{ update: (step) => ({ ...gain(step), count: 3 }) }, /metric "count" is 3/],
    [
      { update: { programs: ({ compile }) => compile(gain) } },
      /must return \{ step \} or \{ before \}/,
    ],
    [loss(({ features }) => features.sum()), /loss for "actor" must be returned as \{ loss \}/],
    [
      loss(({ features }) => ({ loss: features.sum(1) })),
      /has the shape \[4\], but must be a scalar/,
    ],
    [loss((_, { batch }) => ({ loss: batch.returns.sum() })), /does not depend on that network/],
    [
      also(({ batch }) => batch.advantage),
      /"advantage" is not in Mine's batch. Did you mean "advantages"/,
    ],
    [also(({ coefs }) => coefs.bonos), /"bonos" is not in Mine's coefs. Did you mean "bonus"/],
    [also(({ mean }) => mean(tf.ones([3]))), /mean\(\) was given the shape \[3\].*batch's 4/],
    [also(() => tf.randomNormal([4])), /Mine's update uses tf.randomNormal.*normal\(shape\)/],
    [also(() => tf.dropout(tf.ones([4]), 0.5)), /one draw would be used for ever/],
    [also(({ follow }) => follow("actor")), /target of "actor", which has none/],
    [
      also(({ batch }) => batch.returns.dataSync()),
      /data was read while its function was being compiled/,
    ],
  ])("%#", async (changes, message) => {
    const train = async () =>
      new (define(changes))("MlpPolicy", new Script(), { nSteps: 4 }).learn(4);
    await expect(train()).rejects.toThrow(message);
  });

  test("a target that never moves, and priorities that are never given", async () => {
    const Still = define(qLearning(fitQ));
    await expect(new Still("MlpPolicy", new Script()).learn(1)).rejects.toThrow('Call follow("q")');
    const Uniform = define(qLearning((step) => (step.follow("q"), fitQ(step))));
    const model = new Uniform("MlpPolicy", new Script(), { prioritizedReplay: true });
    await expect(model.learn(1)).rejects.toThrow("never calls prioritize()");
  });
});

test("its options are checked, and those of every model are there too", () => {
  const Mine = define();
  expect(() => new Mine("MlpPolicy", new Script(), { bonos: 1 })).toThrow(
    /Mine has no option "bonos".*"bonus"/,
  );
  expect(() => new Mine("MlpPolicy", new Script(), { bonus: -1 })).toThrow(
    "Mine was given -1 as bonus",
  );
  expect(new Mine("MlpPolicy", new Script(), { seed: 7 })).toMatchObject({
    algorithm: "Mine",
    seed: 7,
  });
  expect(Mine.name).toBe("Mine");
});

test("loadModel takes its class, and says so when it lacks it", async () => {
  const Mine = define();
  const bytes = await new Mine("MlpPolicy", new Script()).serialize();
  expect(await rl.loadModel(bytes, { algorithms: [Mine] })).toBeInstanceOf(Mine);
  await expect(rl.loadModel(bytes)).rejects.toThrow(/"Mine".*algorithms: \[TheClass\]/);
  await expect(rl.loadModel(bytes, { algorithms: Mine })).rejects.toThrow("a list of classes");
});

describe.each(ENGINES)("on %s", (engine) => {
  test("coefficients follow schedules and change during learn, and options that a step reads do not", async () => {
    const Mine = define({
      update: (step) => ({
        ...gain(step),
        doubled: step.coefs.bonus.mul(step.options.flag ? 3 : 2),
      }),
    });
    const model = new Mine("MlpPolicy", new Script(), { ...SMALL, engine, bonus: rl.linear(4, 0) });
    expect((await metricsOf(model, 16)).map(({ doubled }) => doubled)).toEqual([6, 4, 2, 0]);
    const onRolloutEnd = () => {
      model.setOptions({ bonus: 5 });
      expect(() => model.setOptions({ flag: true })).toThrow("while learn() is running");
    };
    expect(await metricsOf(model, 4, { onRolloutEnd })).toMatchObject([{ doubled: 10 }]);
    model.setOptions({ flag: true });
    expect(await metricsOf(model, 4)).toMatchObject([{ doubled: 15 }]);
  });

  test("programs, variables, noise and further networks resume exactly", async () => {
    const Mine = define({
      networks: (setup, options) => ({
        actor: actor(setup, options),
        value: rl.network(setup, "value", (observation, net) =>
          net.dense("out", observation, 1).flatten(),
        ),
      }),
      update: {
        programs({ compile, variable, random, metrics }) {
          const walk = variable("walk", [], (data) => data.fill(10));
          const fit = compile(({ batch, descend, mean, read, write, normal }) => {
            write(walk, read(walk).add(normal([])));
            const { loss } = descend("value", (value) => ({
              loss: mean(value(batch.input).sub(read(walk)).square()),
            }));
            return { valueLoss: loss };
          }, "whole");
          const improve = compile(gain);
          return {
            before: () => (fit.run(), void (metrics.drawn = random("mine").uniform())),
            step: improve.run,
          };
        },
      },
    });
    const create = async () =>
      new Mine("MlpPolicy", await rl.makeVecEnv("CartPole-v1"), { ...SMALL, engine });
    const whole = await create();
    const expected = await metricsOf(whole, 24);
    const first = await create();
    await first.learn(24, { callback: ({ numTimesteps }) => numTimesteps < 10 });
    const resumed = await Mine.load(await first.serialize(), {
      env: await rl.makeVecEnv("CartPole-v1"),
    });
    expect(await metricsOf(resumed)).toEqual(expected.slice(2));
    expect(resumed.getParameters()).toEqual(whole.getParameters());
    expect(Object.keys(whole.getParameters(["value"]))).toEqual([
      "value.out.weight",
      "value.out.bias",
    ]);
    expect(expected[0].valueLoss).toBeGreaterThan(25);
    expect(new Set(expected.map(({ drawn }) => drawn)).size).toBe(6);
  });

  test("assign replaces parameters but for frozen ones, and a NaN leaves the model as it was", async () => {
    const Mine = define({
      update({ parameters, assign, coefs }) {
        assign("actor", tf.onesLike(parameters("actor")).mul(tf.div(2, coefs.bonus)));
      },
    });
    const options = {
      ...SMALL,
      engine,
      policyKwargs: { netArch: [] },
      frozenParameters: ["action_net.bias"],
    };
    const model = await new Mine("MlpPolicy", new Script(), options).learn(4);
    const values = () => Object.values(model.getParameters()).map(({ data }) => [...data]);
    expect(values()).toEqual([
      [2, 2],
      [0, 0],
    ]);
    model.setOptions({ bonus: 0 });
    await expect(model.learn(4)).rejects.toThrow("NaN or infinite");
    expect(values()).toEqual([
      [2, 2],
      [0, 0],
    ]);
  });
});

test("an algorithm of one's own can learn from workers, which need none of its code", async () => {
  const Mine = define({
    options: { ...rl.workerOptions, mine: option.number({ default: 1 }) },
    networks: (setup, options) => ({ policy: rl.actorCritic(setup, options) }),
    data: rl.actors(),
    update: ({ batch, descend, mean }) =>
      descend("policy", (policy) => ({ loss: mean(policy(batch.input).values.sub(1).square()) })),
  });
  const model = new Mine("MlpPolicy", "CartPole-v1", { nWorkers: 1, seed: 0 });
  const updates = await metricsOf(model, 2000).finally(() => model.dispose());
  expect(updates.at(-1).loss).toBeLessThan(updates[0].loss / 4);
});
