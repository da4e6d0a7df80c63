import { readdirSync } from "node:fs";
import { join } from "node:path";
import { EvalCallback, PPO2 } from "steady-rl";
import { expect, test } from "vitest";
import { catchWarnings } from "../../support/busy-files.js";
import { readJsonLines } from "../../support/logs.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { episodesOf, paying, tinyModel } from "../../support/timed-envs.js";

/** Every 4 timesteps, an evaluation that scores the next of `rewards`. */
function scoring(bestModelSavePath, ...rewards) {
  return new EvalCallback(paying(...rewards), { evalFreq: 4, nEvalEpisodes: 1, bestModelSavePath });
}

const scoresIn = (folder, name) =>
  readJsonLines(join(folder, name)).map(({ meanReward }) => meanReward);

test("a run that starts beside another has files of its own, and finds them after a resume", async () => {
  catchWarnings();
  const folder = temporaryFolder();
  const second = tinyModel({ gamma: 0.5 });
  const meanwhile = async ({ numTimesteps }) => {
    if (numTimesteps === 6) await second.learn(8, { callback: scoring(folder, 2, 3) });
  };
  await tinyModel().learn(8, { callback: [scoring(folder, 9, 1), meanwhile] });
  const resumed = await PPO2.load(await second.serialize(), { env: episodesOf(5) });
  await resumed.learn(8, { callback: scoring(folder, 4, 0) });

  expect(scoresIn(folder, "evaluations.jsonl")).toEqual([9, 1]);
  expect(scoresIn(folder, "evaluations.run2.jsonl")).toEqual([2, 3, 4, 0]);
  const [first, other] = await Promise.all(
    ["best_model.zip", "best_model.run2.zip"].map((name) => PPO2.load(join(folder, name))),
  );
  expect([first.options.gamma, first.numTimesteps]).toEqual([0.99, 4]);
  expect([other.options.gamma, other.numTimesteps]).toEqual([0.5, 12]);
});

test("a model that was trained elsewhere takes on neither the history nor the score to beat", async () => {
  const folder = temporaryFolder();
  await tinyModel().learn(4, { callback: scoring(folder, 9) });
  const callback = scoring(folder, 3, 2);
  await (await tinyModel().learn(8)).learn(8, { callback });
  expect(callback.bestMeanReward).toBe(3);
  expect(scoresIn(folder, "evaluations.jsonl")).toEqual([3, 2]);
  expect((await PPO2.load(join(folder, "best_model.zip"))).numTimesteps).toBe(12);
});

test("runs that take turns never replace each other's best model without a copy", async () => {
  const folder = temporaryFolder();
  const [first, ofFirst] = [tinyModel(), scoring(folder, 1, 0, 5, 0)];
  await first.learn(8, { callback: ofFirst });
  await tinyModel().learn(8, { callback: scoring(folder, 7, 0) });
  await first.learn(8, { callback: ofFirst });
  const scores = readdirSync(folder, { recursive: true })
    .filter((name) => /best_model.*json$/.test(name))
    .flatMap((name) => scoresIn(folder, name));
  expect(scores.sort()).toEqual([1, 5, 7]);
  expect(scoresIn(folder, "evaluations.jsonl")).toEqual([1, 0, 5, 0]);
});
