import { AlphaZero, Discrete, makeMultiAgentVecEnv, playMatch } from "steady-rl";
import { expect, test } from "vitest";

/** A world that returns these in turn, the first from `reset`. */
function scripted(results, more = {}) {
  let at = 0;
  return {
    observationSpace: new Discrete(1),
    actionSpace: new Discrete(2),
    maxAgents: 2,
    reset: () => results[(at = 0)],
    step: () => results[++at],
    ...more,
  };
}

const ending = (rewards) => ({ observations: {}, rewards, terminated: { a: true, b: true } });

test.each([
  [
    "an agent that has died",
    [
      { observations: { a: 0, b: 0 } },
      { observations: { b: 0 }, terminated: { a: true } },
      ending({ a: 10, b: 10 }),
    ],
    /step 2, agent "a": It got a reward, but it is not alive/,
  ],
  [
    "a winner who never had a turn, and for nobody else",
    [{ observations: { a: 0 } }, ending({ b: 1 })],
    /step 1, agent "b": It ended before its first turn/,
  ],
])("a reward for %s is refused, not dropped", async (_, results, message) => {
  await expect(playMatch("random", "random", () => scripted(results))).rejects.toThrow(message);
});

test("in a match of three, each seat is taken as often", async () => {
  const turns = [..."abc"].map((id) => ({ observations: { [id]: 0 } }));
  const end = { observations: {}, rewards: { c: 1 }, terminated: { a: true, b: true, c: true } };
  const world = () => scripted([...turns, end], { maxAgents: 3 });
  expect((await playMatch("random", "random", world, { games: 48 })).wins).toBe(16);
});

test("a long search finds a win among many moves", async () => {
  const winningAt = (move) =>
    scripted([{ observations: { a: 0 } }], {
      actionSpace: new Discrete(25),
      step: ({ a }) => ending(a === move ? { a: 1, b: -1 } : { a: -1, b: 1 }),
      getState: () => ({}),
      setState() {},
    });
  const env = await makeMultiAgentVecEnv(() => winningAt(0));
  const agent = new AlphaZero("MlpPolicy", env, { seed: 0 }).agent({ simulations: 1000 });
  const moves = Array.from({ length: 25 }, (_, move) => move);
  const play = (move) => agent.act(0, undefined, { world: winningAt(move), id: "a" });
  expect(moves.map(play)).toEqual(moves);
});
