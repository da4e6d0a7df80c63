import { describe, expect, test } from "vitest";
import {
  ConnectFour,
  DummyVecEnv,
  ThreadVecEnv,
  VecFrameStack,
  checkEnv,
  makeMultiAgentVecEnv,
} from "../../../vec-env/index.js";
import Scrum, { Scripted, Signalling } from "../../support/worlds.js";

const SCRUM = { module: new URL("../../support/worlds.js", import.meta.url) };

async function play(script, options = {}, wrap = (env) => env) {
  const world = new Scripted(script);
  const env = wrap(await makeMultiAgentVecEnv(() => world, options));
  await env.reset();
  const steps = [];
  while (steps.length < (options.envOptions?.maxEpisodeSteps ?? script.length - 1))
    steps.push(await env.step([0, 0]));
  return { world, steps };
}

const TURNS = [
  { observations: { a: [1] } },
  { observations: { b: [2] }, rewards: { a: 1, b: 64 } },
  { observations: { b: [3] }, rewards: { a: 2, b: 4 }, infos: { a: { hits: 1 } } },
  { observations: { a: [4], b: [5], c: [6] }, rewards: { a: 8, b: 16 }, truncated: { b: true } },
  { observations: {}, rewards: { c: 32 }, terminated: { a: true, c: true } },
];

test("a reward waits for its agent's next turn or its end, and a seat can change hands in one step", async () => {
  const { world, steps } = await play(TURNS);
  expect(world.movers).toEqual(["a", "b", "b", "a,c"]);
  expect(steps.map(({ observations }) => observations.acting.join(""))).toEqual([
    "01",
    "01",
    "11",
    "10",
  ]);
  // The 64 came before b's first action, so it counts only in b's episode.
  expect(steps.map(({ rewards }) => rewards.join())).toEqual(["0,0", "0,4", "11,16", "0,32"]);
  expect(steps[1].infos).toEqual([{ hits: 1 }, {}]);
  expect(steps[2]).toMatchObject({
    truncated: [false, true],
    infos: [
      {},
      { terminalObservation: Float32Array.of(5), episode: { agent: "b", reward: 84, length: 2 } },
    ],
    observations: { episodeStarts: [false, true], agents: [{ id: "a" }, { id: "c" }] },
  });
  expect(steps[3].infos.map(({ episode }) => episode)).toMatchObject([
    { agent: "a", reward: 11, length: 2 },
    { agent: "c", reward: 32, length: 1 },
  ]);
  expect(steps[3].observations.agents).toEqual([{ id: "a", team: "a", game: 1 }, undefined]);
});

test("maxEpisodeSteps truncates every living agent, at its latest observation", async () => {
  const { steps } = await play(TURNS, { envOptions: { maxEpisodeSteps: 2 } });
  expect(steps[1]).toMatchObject({ truncated: [true, true], rewards: Float64Array.of(3, 4) });
  expect(steps[1].infos.map((info) => info.terminalObservation[0])).toEqual([1, 3]);
});

test("a stack holds an agent's own turns", async () => {
  const { steps } = await play(TURNS, {}, (env) => new VecFrameStack(env, 3));
  expect([...steps[2].observations.data]).toEqual([0, 1, 4, 0, 0, 6]);
  expect([...steps[2].infos[1].terminalObservation]).toEqual([2, 3, 5]);
});

test("a game may end before its second player has had a turn", async () => {
  const end = { observations: {}, rewards: { a: 1, b: -1 }, terminated: { a: true, b: true } };
  const { steps } = await play([TURNS[0], end]);
  expect(steps[0]).toMatchObject({ dones: [true, false], rewards: Float64Array.of(1, 0) });
});

test.each([
  [
    { observations: { a: [1] }, rewards: { x: 1 } },
    /agent .x.: It got a reward, but it is not alive/,
  ],
  [
    { observations: { a: [1] }, terminated: { x: true } },
    /agent .x.: It was ended, but it is not alive/,
  ],
  [{ observations: { a: [1] }, rewards: { a: NaN } }, /agent .a.: Its reward is NaN/],
  [{ observations: { a: [1] }, terminated: { a: 1 } }, /agent .a.: Its terminated is 1/],
  [{ observations: {}, truncated: { a: true } }, /agent .a.: It was truncated.*last observation/],
  [{ observations: {} }, /agent .a.: It is alive, but no agent is to act/],
  [{ observations: { b: [1], c: [1] } }, /agent .c.: It was born while 2 agents were alive/],
  [{ observations: { b: [1, 2] } }, /agent .b.: Its observation does not fit/],
  [{ observations: { b: [NaN] } }, /agent .b.: Its observation has NaN/],
  [{ observations: new Map([["a", [1]]]) }, /: It returned .* but must return \{ observations \}/],
  [{ observations: { a: [1] }, terminated: true }, /: It returned terminated: true/],
  [{ observations: { a: [1] }, reward: { a: 1 } }, /: It returned reward, which is not read/],
])("a broken contract names the step and the agent: %j", async (result, message) => {
  const named = new RegExp(`At step 1(, )?${message.source}`, "s");
  await expect(play([TURNS[0], result])).rejects.toThrow(named);
  await expect(checkEnv(new Scripted([TURNS[0], result]))).rejects.toThrow(named);
});

test("an invalid action is refused, but only of an agent that acts", async () => {
  const env = await makeMultiAgentVecEnv("TicTacToe-v0");
  await env.reset();
  await expect(env.step([9, 0])).rejects.toThrow(/action for agent .x. in row 0 is invalid/);
  await expect(env.step([0])).rejects.toThrow("array of 2 actions");
  expect((await env.step([4, undefined])).observations.actionMasks[9 + 4]).toBe(0);
});

test("what takes only one agent says so", async () => {
  const message = "makeMultiAgentVecEnv";
  expect(() => new DummyVecEnv([() => new ConnectFour()])).toThrow(message);
  await expect(ThreadVecEnv.create(["TicTacToe-v0"])).rejects.toThrow(message);
  await expect(makeMultiAgentVecEnv(SCRUM, { wrappers: ["ClipReward"] })).rejects.toThrow(message);
  await expect(makeMultiAgentVecEnv("CartPole-v1")).rejects.toThrow("without maxAgents");
});

test("attributes count worlds", async () => {
  const env = await makeMultiAgentVecEnv(SCRUM, { nEnvs: 3 });
  await env.setAttr("exitAt", 99, [1]);
  expect(await env.getAttr("exitAt")).toEqual([undefined, 99, undefined]);
  expect([env.numWorlds, env.numEnvs]).toEqual([3, 12]);
});

test("a worker that fails truncates the lives in its worlds, and no reward counts twice", async () => {
  const options = { vecEnv: "thread", seed: 0, restart: true, envOptions: { exitAt: 4 } } as const;
  const [env, twin] = await Promise.all([
    makeMultiAgentVecEnv(SCRUM, options),
    makeMultiAgentVecEnv(SCRUM, { seed: 0 }),
  ]);
  let [{ agents }] = await Promise.all([env.reset(), twin.reset()]);
  for (;;) {
    const actions = agents.map((agent) => agent && (Number(agent.id.slice(1)) + 1) % 3);
    const { infos, truncated, observations } = await env.step(actions);
    if (!infos.some((info) => info.workerFault)) {
      await twin.step(actions);
      agents = observations.agents;
      continue;
    }
    expect(truncated).toEqual(agents.map(Boolean));
    for (const { episode } of infos.filter((info) => info.episode)) {
      const { steps } = twin.worlds[0].lives.get(episode.agent);
      expect(episode.reward).toBe(steps.reduce((sum, step) => sum + step.reward, 0));
    }
    return env.close();
  }
});

describe("checkEnv", () => {
  test.each([
    ["a built-in game", "ConnectFour-v0"],
    ["births and deaths", SCRUM],
    ["roles", () => new Signalling()],
  ])("finds nothing in %s", async (_, source) => {
    expect(await checkEnv(source, { steps: 200 })).toEqual({ warnings: [] });
  });

  test("names an agent whose observation is out of bounds", async () => {
    const world = new Scripted(TURNS.with(2, { observations: { b: [101] } }));
    await expect(checkEnv(world, { warn: false })).rejects.toThrow(
      /step 2, agent .b.: element 0 .* 101/,
    );
  });

  test("finds a state that leaves something out", async () => {
    const world = new Scrum();
    world.setState = () => {};
    await expect(checkEnv(world, { warn: false })).rejects.toThrow("checkEnv found");
  });
});
