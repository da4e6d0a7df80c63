import { describe, expect, test } from "vitest";
import { AlphaZero, Box, Discrete, TicTacToe, VecFrameStack, VecNormalize } from "steady-rl";
import { SteadyError, exportBytes, makeMultiAgentVecEnv, makeVecEnv, playMatch } from "steady-rl";
import * as runtime from "steady-rl/runtime";
import { NUMBER, Quiz } from "../../support/tasks.js";
import { Turns } from "../../support/turns.js";
import { Signalling } from "../../support/worlds.js";

const TINY = {
  seed: 0,
  simulations: 4,
  trainFreq: 16,
  batchSize: 16,
  policyKwargs: { netArch: [8] },
};
const ticTacToe = (options) => makeMultiAgentVecEnv("TicTacToe-v0", { nEnvs: 2, ...options });

/** Players take one or two of at most five sticks. Who takes the last wins 100. */
class Nim {
  observationSpace = new Discrete(6);
  actionSpace = new Discrete(2, { start: 1 });
  maxAgents = 2;
  state = { sticks: 5, mover: "a" };

  reset() {
    this.state = { sticks: 5, mover: "a" };
    return { observations: { a: 5 } };
  }

  step(actions) {
    const { mover } = this.state;
    const [sticks, other] = [this.state.sticks - actions[mover], mover === "a" ? "b" : "a"];
    if (!(sticks >= 0)) throw new Error(`${mover} took ${actions[mover]}`);
    this.state = { sticks, mover: other };
    if (sticks > 0) return { observations: { [other]: sticks } };
    const rewards = { [mover]: 100, [other]: -100 };
    return { observations: {}, rewards, terminated: { a: true, b: true } };
  }

  actionMask = () => [true, this.state.sticks > 1];
  getState = () => this.state;
  setState = (state) => void (this.state = state);
}

test("the network comes to the best moves and the true values of a game, in its own units", async () => {
  const env = await makeMultiAgentVecEnv(() => new Nim(), { nEnvs: 8 });
  const options = { gamma: 0.5, tdLambda: 0, bufferSize: 256, replayRatio: 8, learningRate: 0.01 };
  const model = new AlphaZero("MlpPolicy", env, { ...TINY, ...options, simulations: 16 });
  await model.learn(2000);
  const agent = model.agent({ deterministic: true });
  const [one, two, three, five] = [1, 2, 3, 5].map((n) => agent.decide(n, [true, n > 1]));
  expect([two.action, five.action]).toEqual([2, 2]);
  // V(1) = V(2) = 100, V(3) = −0.5·100, V(5) = −0.5·V(3)
  const errors = [one.value - 100, two.value - 100, three.value + 50, five.value - 25];
  expect(Math.max(...errors.map(Math.abs))).toBeLessThan(10);
});

test("a timestep is a move that was played, and a search leaves no trace in the counts", async () => {
  const game = () => new Turns(new Quiz(NUMBER, new Discrete(2), () => 3));
  const model = new AlphaZero("MlpPolicy", await makeVecEnv(game, { nEnvs: 4 }), TINY);
  const rewards = [];
  const onEpisodeEnd = ({ episode }) => void rewards.push(episode.reward);
  await model.learn(32, { callback: { onEpisodeEnd } });
  // Each game ends with its first move, before the second player is born.
  expect([model.numTimesteps, model.numEpisodes]).toEqual([32, 32]);
  expect(rewards).toEqual(new Array(32).fill(3));
});

test("a run goes on with a smaller buffer, in another number of worlds", async () => {
  const model = await new AlphaZero("MlpPolicy", await ticTacToe(), TINY).learn(48);
  for (const replayBuffer of [true, false]) {
    const env = await ticTacToe({ nEnvs: 4 });
    const loaded = await AlphaZero.load(await model.serialize({ replayBuffer }), {
      env,
      bufferSize: 20,
    });
    await loaded.learn(32);
    expect(loaded.numTimesteps).toBe(80);
    expect(loaded.getParameters()).not.toEqual(model.getParameters());
  }
});

describe("refuses", () => {
  const changed = (changes) => () => makeVecEnv(() => Object.assign(new TicTacToe(), changes));
  const continuous = new Quiz(NUMBER, new Box({ low: -1, high: 1, shape: [1] }));
  const both = () => ({ observations: { x: new Float32Array(18), o: new Float32Array(18) } });

  test.each([
    ["an env of one agent", () => "CartPole-v1", {}, /AlphaZero needs a game of two.*use PPO2/],
    ["roles", () => makeVecEnv(() => new Signalling()), {}, /AlphaZero needs.*without roles/],
    ["three players", changed({ maxAgents: 3 }), {}, /AlphaZero needs two.*maxAgents is 3/],
    [
      "a world that cannot take a move back",
      changed({ getState: undefined, setState: undefined }),
      {},
      /AlphaZero tries moves.*has no getState\(\), setState\(\)/,
    ],
    ["moves at once", changed({ reset: both }), {}, /"x" and "o" are to move at once/],
    ["continuous actions", () => new Turns(continuous), {}, /AlphaZero was given.*Discrete/],
    ["worlds in workers", () => ticTacToe({ vecEnv: "thread" }), {}, /without the option vecEnv/],
    ["an opponent", () => ticTacToe({ opponent: "random" }), {}, /AlphaZero.*Leave out opponent/],
    ["selfPlay", ticTacToe, { selfPlay: true }, /AlphaZero.*Leave out selfPlay/],
    ["a frame stack", async () => new VecFrameStack(await ticTacToe(), 2), {}, /no frame stack/],
    ["a memory", ticTacToe, { policyKwargs: { core: "gru" } }, /no recurrent policy.*PPO2/],
    ["a buffer beyond memory", ticTacToe, { bufferSize: 2 ** 40 }, /Lower bufferSize/],
  ])("%s", async (_, makeEnv, options, message) => {
    const env = await makeEnv();
    const train = async () => new AlphaZero("MlpPolicy", env, { ...TINY, ...options }).learn(16);
    const error = await train().catch((thrown) => thrown);
    await env.close?.();
    expect(error).toBeInstanceOf(SteadyError);
    expect(error.message).toMatch(message);
  });
});

test("under a VecNormalize, a search still sees what training does", async () => {
  const env = new VecNormalize(await makeMultiAgentVecEnv(() => new Nim(), { nEnvs: 8 }), {
    normObs: false,
  });
  const model = await new AlphaZero("MlpPolicy", env, { ...TINY, learningRate: 0.01 }).learn(1000);
  expect(model.agent({ deterministic: true }).act(5, [true, true])).toBe(2);
});

test("it learns tic-tac-toe, and its web export searches as it does", async () => {
  const options = { seed: 0, learningRate: 0.01, trainFreq: 64, batchSize: 128, bufferSize: 4000 };
  const model = new AlphaZero("MlpPolicy", await ticTacToe({ nEnvs: 32 }), options);
  await model.learn(16_000);
  const match = { games: 400, deterministic: true, seed: 0 };
  // Random play loses 44% of its games against random play.
  const { losses, score } = await playMatch(model, "random", "TicTacToe-v0", match);
  expect(losses).toBeLessThan(20);
  expect(score).toBeGreaterThan(0.85);

  const world = new TicTacToe();
  world.step({ x: 0 });
  const shipped = await runtime.loadModel(await exportBytes(model, { format: "web" }));
  const [here, there] = [model, shipped].map((one) =>
    one.agent({ simulations: 200 }).decide(world.observe(), world.actionMask(), { world }),
  );
  // Only the centre holds against a corner.
  expect([here.action, there.action]).toEqual([4, 4]);
  expect(there.value).toBeCloseTo(here.value, 3);
});
