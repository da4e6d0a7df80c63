import { expect, test } from "vitest";
import { Box, Dict, Discrete } from "steady-rl";
import { timeToScore } from "../../auto/fresh-score.js";
import { planRace } from "../../auto/plan.js";
import { profileEnv, type EnvProfile } from "../../auto/profile.js";
import Thermometer from "../support/auto-envs.js";

const CHEAP: EnvProfile = {
  observationSpace: new Box({ low: 0, high: 1, shape: [4] }),
  actionSpace: new Box({ low: 0, high: 1, shape: [1] }),
  ...{ setupSeconds: 1e-4, stepSeconds: 1e-6, episodeLength: 200, randomReward: 0 },
  ...{ waits: false, inPython: false, portable: true },
};
const MINUTE = { seconds: 60, timesteps: Infinity };
const plan = (changes: Partial<EnvProfile>, budget = MINUTE) =>
  planRace({ ...CHEAP, ...changes }, budget, 2);
const algos = (changes: Partial<EnvProfile>) =>
  plan(changes).recipes.map((recipe) => recipe.settingsFor(1e6).algo);

test("a cheap env races PPO2's recipes on every core, some with memory", () => {
  const { recipes, ...rest } = plan({});
  expect(rest).toMatchObject({ lanes: 2, finalists: 2, vecEnv: "dummy" });
  expect(new Set(algos({}))).toEqual(new Set(["ppo"]));
  expect(recipes.filter(({ remembers }) => remembers)).toHaveLength(2);
});

test("a slow env gets the cores for its steps, and recipes that replay them", () => {
  expect(plan({ stepSeconds: 2e-4 })).toMatchObject({ lanes: 1, vecEnv: "thread" });
  expect(plan({ stepSeconds: 2e-2 })).toMatchObject({ lanes: 1, vecEnv: "subproc" });
  expect(algos({ stepSeconds: 2e-2 })).toEqual(["sac"]);
  // Few steps for want of time are no reason to spend more on each.
  expect(plan({}, { ...MINUTE, seconds: 0.5 }).recipes[0].name).toBe("ppo");
});

test.each([{ waits: true }, { portable: false }, { inPython: true }])(
  "a slow env with %o needs no workers",
  (kind) => {
    expect(plan({ stepSeconds: 2e-3, ...kind })).toMatchObject({ lanes: 1, vecEnv: "dummy" });
  },
);

test("a slow env is scored in copies side by side, and keeps time for fresh episodes", () => {
  const profile = { ...CHEAP, stepSeconds: 0.05, waits: true };
  const planned = plan(profile);
  // 200 steps of 50 ms take 10 s, in eight copies as in one.
  expect(planned.scoring).toMatchObject({ nEnvs: 8, seconds: expect.closeTo(10, 1) });
  expect(timeToScore(planned, profile, 60)).toBeCloseTo(15, 1);
  // Of 20 s, that would leave too little for training.
  expect(timeToScore(planned, profile, 20)).toBe(3);
});

test("an env that is slow to make gets few copies", () => {
  // 1% of a minute is time for two.
  const { recipes, scoring } = plan({ setupSeconds: 0.25 });
  expect(Math.max(scoring.nEnvs, ...recipes.map((recipe) => recipe.settingsFor(1e7).nEnvs))).toBe(
    2,
  );
});

test("images get a CNN, if it can read them", () => {
  const image = (side: number) =>
    new Box({ low: 0, high: 255, shape: [side, side, 3], dtype: "uint8" });
  const spaces = [image(64), new Dict({ camera: image(64), gear: new Discrete(3) }), image(8)];
  const policies = spaces.map(
    (observationSpace) => plan({ observationSpace }).recipes[0].settingsFor(1e6).policy,
  );
  expect(policies).toEqual(["CnnPolicy", "MultiInputPolicy", "MlpPolicy"]);
});

test("a profile has the length of episodes, and whether another process can make the env", async () => {
  const limits = { steps: 20, seconds: Infinity };
  const module = new URL("../support/auto-envs.js", import.meta.url).href;
  expect(await profileEnv({ source: { module } }, limits)).toMatchObject({
    episodeLength: 5,
    portable: true,
  });
  const endless = () => new Thermometer({ length: Infinity });
  expect(await profileEnv({ source: endless }, limits)).toMatchObject({
    episodeLength: undefined,
    portable: false,
  });
});
