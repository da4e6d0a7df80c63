import { expect, test } from "vitest";
import * as rl from "steady-rl";
import { Box, Dict, Discrete, Entities, PPO2, Random, makeVecEnv, spaceFromJson } from "steady-rl";

const enemy = new Box({ low: [-500, 100], high: [500, 900] });
const enemies = new Entities(enemy, { max: 5 });

/** One step, rewarded for naming the side of the nearest enemy. The second number is its distance. */
class Nearest {
  observationSpace = new Dict({ enemies, mood: new Box({ low: 0, high: 1, shape: [1] }) });
  actionSpace = new Discrete(2);
  random = new Random(0);
  side = 0;
  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    const length = 1 + this.random.integer(5);
    const list = Array.from({ length }, () => enemy.sample(this.random));
    this.side = Number(list.reduce((a, b) => (a[1] < b[1] ? a : b))[0] > 0);
    return { observation: { enemies: list, mood: [this.random.uniform()] } };
  }
  step(action) {
    const observation = { enemies: [], mood: [0] };
    return {
      observation,
      reward: Number(action === this.side),
      terminated: true,
      truncated: false,
    };
  }
}

class ContinuousNearest extends Nearest {
  actionSpace = new Box({ low: -1, high: 1, shape: [1] });
}

test("a list is stored as flagged rows, and comes back", () => {
  const space = new Entities(enemy, { max: 2 });
  const column = new Float32Array(12).fill(7);
  space.write([[3, 200]], [column], 1);
  expect([...column]).toEqual([7, 7, 7, 7, 7, 7, 1, 3, 200, 0, -500, 100]);
  expect(space.list(space.read([column], 1))).toEqual([Float32Array.of(3, 200)]);
  expect([[], space.sample(), [[0, 99]]].map((x) => space.contains(x))).toEqual([
    true,
    true,
    false,
  ]);
  expect(spaceFromJson(space.toJSON()).toString()).toBe(space.toString());
});

test("mistakes are named", async () => {
  const write = (value) => () => enemies.write(value, [new Float32Array(15)], 0);
  expect(write(Array(6).fill([0, 100]))).toThrow(/list of 6 entities.*at most 5/);
  expect(write([[0, 100], [0]])).toThrow(/In entity 1/);
  const unbounded = new Box({ low: 0, high: Infinity, shape: [2] });
  expect(() => new Entities(unbounded, { max: 2 })).toThrow(/finite bounds/);
  expect(() => new Entities(enemy)).toThrow(/max/);
  const env = Object.assign(new Nearest(), { actionSpace: enemies });
  expect(() => new PPO2("MlpPolicy", env)).toThrow(/Entities are for observations/);
  expect((await rl.checkEnv(new Nearest())).warnings).toEqual([]);
});

test.each([false, true])(
  "with attention %s, order and padding do not matter, and it learns",
  async (entityAttention) => {
    const env = await makeVecEnv(() => new Nearest(), { nEnvs: 16, seed: 0 });
    const options = { nSteps: 32, learningRate: 2e-3, seed: 0, policyKwargs: { entityAttention } };
    const model = await new PPO2("MlpPolicy", env, options).learn(15_000);
    // Naming the side that most enemies are on would score 0.78.
    expect(
      (await rl.evaluatePolicy(model, env, { nEvalEpisodes: 1600 })).meanReward,
    ).toBeGreaterThan(0.88);

    const loaded = await PPO2.load(await model.serialize());
    const value = (list) => loaded.inspect({ enemies: list, mood: [0.5] }).value;
    const [a, b, c] = [
      [-300, 200],
      [100, 210],
      [50, 700],
    ];
    expect(value([c, a, b])).toBeCloseTo(value([a, b, c]), 5);
    expect(value([a, c])).not.toBeCloseTo(value([a, b, c]), 3);
    const gaps = [0, 9, 900, 1, ...a, 0, -4, 555, 1, ...b, 1, ...c];
    expect(value(gaps)).toBeCloseTo(value([a, b, c]), 5);
    expect(value([])).not.toBeNaN();
  },
);

test.each([
  ["A2C", "MlpLstmPolicy", Nearest, {}],
  ["ACKTR", "MlpPolicy", Nearest, {}],
  ["DQN", "MultiInputPolicy", Nearest, { learningStarts: 16 }],
  ["SAC", "MlpPolicy", ContinuousNearest, { learningStarts: 60, batchSize: 8 }],
])(
  "%s with %s trains the entities' network, under a frame stack too",
  async (name, policy, Env, options) => {
    const env = new rl.VecFrameStack(await makeVecEnv(() => new Env(), { nEnvs: 2 }), 2);
    expect(env.observationSpace.spaces.enemies.equals(enemies)).toBe(true);
    const model = new rl[name](policy, env, { seed: 0, ...options });
    const weights = () =>
      Object.entries(model.getParameters()).find(([key]) => key.includes(".entities."))[1];
    const before = weights();
    await model.learn(80);
    expect(weights()).not.toEqual(before);
  },
);
