import { describe, expect, test } from "vitest";
import {
  Discrete,
  PPO2,
  diagnose,
  evaluatePolicy,
  makeMultiAgentVecEnv,
  playMatch,
} from "steady-rl";
import { Signalling } from "../../support/worlds.js";

const small = { seed: 0, nSteps: 16, batchSize: 64, nEpochs: 4, learningRate: 0.01 };
const firstFree = (_, mask) => mask.indexOf(1);

/** One round in which the higher number wins. */
class HighCard {
  observationSpace = new Discrete(1);
  actionSpace = new Discrete(4);
  maxAgents = 2;

  reset() {
    return { observations: { a: 0, b: 0 } };
  }

  step({ a, b }) {
    const rewards = { a: Math.sign(a - b), b: Math.sign(b - a) };
    return { observations: {}, rewards, terminated: { a: true, b: true } };
  }
}

describe("selfPlay", () => {
  test("counts one side, keeps a bounded pool from the whole run, and rates progress", async () => {
    const env = await makeMultiAgentVecEnv(() => new HighCard(), { nEnvs: 4 });
    const selfPlay = { snapshotEvery: 128, window: 4, latest: 0.2 };
    const model = new PPO2("MlpPolicy", env, { ...small, selfPlay });
    const rows = [];
    const seen = { steps: 0, a: 0, b: 0 };
    await model.learn(2048, {
      logWriters: [{ write: (row) => void rows.push(row) }],
      callback: {
        onStep: () => void seen.steps++,
        onEpisodeEnd: ({ episode }) => void seen[episode.agent]++,
      },
    });
    expect([model.numTimesteps, seen.a, seen.b]).toEqual([4, 2, 2].map((n) => n * seen.steps));
    const times = model.pastSelves.map(({ timesteps }) => timesteps);
    expect(times).toHaveLength(4);
    expect([times[0], times[1] < 1024, times[3] >= 1920]).toEqual([0, true, true]);
    expect(rows.at(-1).get("self_play/elo")).toBeGreaterThan(1250);

    const { pastSelves } = await PPO2.load(await model.serialize());
    const { score } = await playMatch(pastSelves[3], pastSelves[0], () => new HighCard(), {
      seed: 0,
    });
    // Always 3 against a uniform choice scores 7/8.
    expect(score).toBeGreaterThan(0.75);
  });

  test("takes over the next team to be born, in a world that never resets", async () => {
    let born = 2;
    const world = Object.assign(new HighCard(), {
      reset: () => ({ observations: { 0: 0, 1: 0 } }),
      step(actions) {
        const [old, young] = Object.keys(actions)
          .map(Number)
          .sort((a, b) => a - b);
        return { observations: { [young]: 0, [born++]: 0 }, terminated: { [old]: true } };
      },
    });
    const model = await new PPO2("MlpPolicy", world, { ...small, selfPlay: true }).learn(64);
    expect(born - 2).toBe(model.numTimesteps);
  });

  test("needs other teams to play", async () => {
    expect(() => new PPO2("MlpPolicy", "CartPole-v1", { selfPlay: true })).toThrow(
      "world of many agents",
    );
    const env = await makeMultiAgentVecEnv("TicTacToe-v0", { opponent: "random" });
    expect(() => new PPO2("MlpPolicy", env, { selfPlay: true })).toThrow("have an opponent");
  });
});

describe("playMatch", () => {
  test("swaps sides", async () => {
    // Whoever begins wins, by 0, 2, 4 and 6.
    expect(await playMatch(firstFree, firstFree, "TicTacToe-v0", { games: 50 })).toMatchObject({
      wins: 25,
      draws: 0,
      losses: 25,
    });
  });

  test("gives Wilson's interval, also for a perfect score", async () => {
    const result = await playMatch(
      () => 2,
      async () => 1,
      () => new HighCard(),
      { games: 10 },
    );
    // n / (n + z²) = 10 / 13.8415
    expect(result).toMatchObject({ score: 1, meanLead: 2 });
    expect(result.interval).toEqual([expect.closeTo(0.72247, 4), expect.closeTo(1, 9)]);
  });

  test("varies games by random moves, repeats them by a seed, and shows a script its world", async () => {
    const looks = (_, mask, { id, world }) =>
      id === world.players[world.mover] ? mask.indexOf(1) : -1;
    const play = (seed) => playMatch(looks, firstFree, "TicTacToe-v0", { randomMoves: 2, seed });
    expect(await play(1)).toEqual(await play(1));
    expect(await play(1)).not.toEqual(await play(2));
  });

  test("gives an agent that searches its world", async () => {
    const agent = new PPO2("MlpPolicy", "TicTacToe-v0", { seed: 0 }).agent({ simulations: 200 });
    const firstFree = (_, mask) => mask.indexOf(1);
    expect((await playMatch(agent, firstFree, "TicTacToe-v0", { games: 2 })).wins).toBe(2);
  });

  test("refuses what is no player, and names an agent whose action does not fit", async () => {
    await expect(playMatch("a.zip", "random", "TicTacToe-v0")).rejects.toThrow(
      "The first player is",
    );
    await expect(playMatch("random", () => 9, "TicTacToe-v0")).rejects.toThrow(
      /agent .x. does not fit/,
    );
  });
});

test("a model learns to beat a fixed opponent, and a diagnosis sets it against random play", async () => {
  const worlds = () => makeMultiAgentVecEnv(() => new HighCard(), { nEnvs: 4, opponent: () => 2 });
  const model = await new PPO2("MlpPolicy", await worlds(), small).learn(1024);
  expect((await evaluatePolicy(model, await worlds())).meanReward).toBe(1);
  expect((await evaluatePolicy(model, () => new HighCard())).meanReward).toBe(0);
  expect((await diagnose(model, () => new HighCard())).random.verdict).toBe("better");
});

describe("roles", () => {
  const worlds = (options) =>
    makeMultiAgentVecEnv(() => new Signalling(), { nEnvs: 8, seed: 0, ...options });

  test("two models with spaces of their own agree on a code, and each then stands in", async () => {
    const env = await worlds();
    const [speaker, listener] = env.roles.map(
      (role) => new PPO2("MlpPolicy", env.role(role), small),
    );
    await Promise.all([speaker.learn(3072), listener.learn(8192)]);
    expect([speaker.numTimesteps, listener.numTimesteps]).toEqual([3072, 8192]);
    const fixed = await worlds({ players: { speaker: speaker.agent({ deterministic: true }) } });
    expect((await evaluatePolicy(listener, fixed, { nEvalEpisodes: 50 })).meanReward).toBe(1);
    expect((await speaker.learn(128)).numTimesteps).toBe(3200);
  });

  test("a role may be a function", async () => {
    const env = await worlds({ players: { listener: (word) => [1 - word] } });
    const speaker = await new PPO2("MlpPolicy", env, small).learn(1024);
    const words = [0, 1].map((colour) =>
      speaker.agent({ deterministic: true }).act(colour, [1, 0, 1]),
    );
    expect(words).toEqual([2, 0]);
  });

  test("a role without a player, and a model that comes late, are refused", async () => {
    const env = await worlds();
    const speaker = new PPO2("MlpPolicy", env.role("speaker"), small);
    await expect(speaker.learn(128)).rejects.toThrow('Nobody plays the role "listener"');
    expect(() => env.role("singer")).toThrow("Its roles are speaker, listener");
    const listener = new PPO2("MlpPolicy", env.role("listener"), small);
    const callback = { onUpdate: async () => void (await listener.learn(128)) };
    await expect(speaker.learn(128, { callback })).rejects.toThrow("start together");
  });
});
