import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "steady-rl";
import { expect, test } from "vitest";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

function trainWith(yaml: string, out = temporaryFolder()) {
  const config = join(temporaryFolder(), "config.yml");
  writeFileSync(config, `algo: a2c\nenv: Pendulum-v1\ntimesteps: 5\n${yaml}`);
  return runCommand(`train --config ${config} --out ${out}`);
}

test.each([
  [
    'envOptions: { maxEpisodeSteps: "2000" }',
    /^envOptions\.maxEpisodeSteps is "2000" .* Write it as 2000, without quotes/,
  ],
  ["envOptions: { maxEpisodeSteps: 2_000 }", /Write it as 2000/],
  ["envOptions: { maxEpisodeSteps: [9] }", /^envOptions\.maxEpisodeSteps is \[9\]/],
  ['envOptions: { g: "9.8" }', /envOptions\.g is text/],
  ["normalize: { normObs: never }", /"never".* as normalize .*normObs/],
  ['wrappers: [{ name: FrameSkip, options: { skip: "2" } }]', /options\.skip is text/],
  ["split: { test: 0.1 }", /Pendulum-v1 has no prices, so it takes no split/],
  ["normalize: { normObs: false, clipObs: 5 }", /clipObs/],
  ["sdeSampleFreq: 4", /sdeSampleFreq.*useSde/],
])("%s is refused by its own name", async (yaml, message) => {
  await expect(trainWith(yaml)).rejects.toThrow(message);
});

test("a run without a time limit resumes", async () => {
  const out = temporaryFolder();
  await trainWith("envOptions: { maxEpisodeSteps: .inf }", out);
  await runCommand(`train --resume --timesteps 10 --out ${out}`);
  expect((await loadModel(join(out, "model.zip"))).numTimesteps).toBe(10);
});

test.each([
  ["train --sde-sample-freq 4", /sdeSampleFreq.*useSde/],
  ["train --seeds 2 --policy-kwargs {lstmHiddenSize:\t8}", /lstmHiddenSize/],
  ["tune --lstm-hidden-size 8", /lstmHiddenSize/],
  ["train --eval-episodes 3", /--eval-episodes would have no effect.* --eval-freq/],
  ["tune --save-freq 5", /--save-freq would have no effect/],
  ["tune --retry-failed", /needs --resume/],
  ["train --run-name a", /needs --redis/],
])("%s can have no effect, and is refused", async (command, message) => {
  const flags = `--algo a2c --env Pendulum-v1 --no-preset --timesteps 5 --out ${temporaryFolder()}`;
  await expect(runCommand(`${command} ${flags}`)).rejects.toThrow(message);
});

test("a flag may turn off what a preset's other options need", async () => {
  const out = temporaryFolder();
  const flags = "--no-use-sde --timesteps 1 --train-freq 1 --gradient-steps 1 --learning-starts 9";
  await runCommand(`train --algo sac --env MountainCarContinuous-v0 ${flags} --out ${out}`);
  const { options } = await loadModel(join(out, "model.zip"));
  expect(options).toMatchObject({ useSde: false, policyKwargs: { logStdInit: -3.67 } });
});

test("the first command, given again with --resume, starts no schedule anew", async () => {
  const [again, bare] = [temporaryFolder(), temporaryFolder()];
  const first = "train --algo a2c --env CartPole-v1 --no-preset --seed 0 --learning-rate lin_0.1";
  for (const [out, resume] of [
    [again, first],
    [bare, "train"],
  ]) {
    await runCommand(`${first} --timesteps 10 --out ${out}`);
    await runCommand(`${resume} --resume --timesteps 30 --out ${out}`);
  }
  const [a, b] = await Promise.all([again, bare].map((out) => loadModel(join(out, "model.zip"))));
  expect(a.getParameters()).toEqual(b.getParameters());
});

test("a run resumes though its config.json is large, or holds a normaliser's idle option", async () => {
  const out = temporaryFolder();
  await trainWith("normalize: { normObs: false }", out);
  const config = JSON.parse(readFileSync(join(out, "config.json"), "utf8"));
  config.normalize.clipObs = 5;
  writeFileSync(join(out, "config.json"), JSON.stringify(config) + " ".repeat(70_000));
  await runCommand(`train --resume --timesteps 10 --out ${out}`);
  expect((await loadModel(join(out, "model.zip"))).numTimesteps).toBe(10);
});
