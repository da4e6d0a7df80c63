import { expect, test } from "vitest";
import { standingOf } from "../../benchmarks/zoo/standing.js";

const [WHOLE, LESSER] = [{ timesteps: 100 }, { timesteps: 10 }];
const ROW = {
  published: { budget: 100, mean: -100 },
  actions: "sampled",
  trainings: [{ settings: WHOLE }, { settings: LESSER }],
};

const runs = (library, settings, ...scores) =>
  scores.map((sampled, seed) => ({ library, settings, seed, sampled, deterministic: 0 }));
const ours = (...scores) => runs("steady-rl", WHOLE, ...scores);
const sb3 = (...scores) => runs("sb3", WHOLE, ...scores);

test.each([
  ["a median 10% under a negative score", ours(-500, -110, -90), "reached"],
  ["a median beyond that", ours(-111, -111, 0), "short"],
  ["SB3 no better", [...ours(-150, -150), ...sb3(-140, -170)], "as SB3"],
  ["SB3 better", [...ours(-150, -150), ...sb3(-140, -150)], "short"],
  ["SB3 on only some of the seeds", [...ours(-150, -150), ...sb3(-200)], "short"],
  ["a lesser budget", runs("steady-rl", LESSER, -150), "cut short"],
  ["both budgets", [...runs("steady-rl", LESSER, -90), ...ours(-150)], "short"],
  ["runs of another preset", runs("steady-rl", { ...WHOLE, gamma: 0.9 }, -90), "not run"],
])("the zoo's verdict on %s", (_, results, verdict) => {
  expect(standingOf(ROW, results).verdict).toBe(verdict);
});
