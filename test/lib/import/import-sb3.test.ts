import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CheckpointError, OptionError, SteadyError, importSb3, loadModel } from "steady-rl";
import { expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { readCheckpoint } from "../../../lib/storage/index.js";
import { FormatError } from "../../../core/file-format.js";
import { mutate } from "../../support/mutate.js";
import { runCommand } from "../../support/run-command.js";
import * as files from "../../support/sb3-files.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { zip } from "../../support/zip-files.js";

const { WEIGHTS, pyCall, pyName, sb3Parts, sb3Zip, serialized, vecNormalizePickle } = files;
const quiet = { onWarning: () => {}, threads: 1 };

/** relu([0.1 + 0.4 + 0.9, −0.1 + 0.3 + 0.5]) = [1.4, 0.7], and 0.5·1.4 − 0.7 + 0.25 = 0.25 */
const OBSERVATION = [0.1, 0.2, 0.3];
const actionOf = (model, observation) =>
  model.predict(observation, { deterministic: true }).action[0];

test("an imported model acts, and finishes its run with the optimizer that it had", async () => {
  const bytes = await sb3Zip(sb3Parts({ max_grad_norm: "Infinity" }), "unzipped/");
  const model = await importSb3(bytes, { ...quiet, env: "Pendulum-v1", gamma: 0.5 });
  expect(actionOf(model, OBSERVATION)).toBeCloseTo(0.25, 6);
  expect(model.inspect(OBSERVATION).value).toBeCloseTo(2 * 1.4 + 0.7, 5);
  const options = { clipRange: 0.3, gamma: 0.5, maxGradNorm: 1e30, tensorboardLog: null };
  expect(model.options).toMatchObject(options);

  await model.learn();
  expect(model.numTimesteps).toBe(24);
  const { training } = (await readCheckpoint(await model.serialize())) as never;
  expect(training.trainer.learner.descents.policy.state.meanMass[0]).toBeCloseTo(1 - 0.9 ** 3, 6);
});

test("the command finds the zoo's statistics, and replaces no file unasked", async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "ppo.zip"), await sb3Zip(sb3Parts({ _last_original_obs: [0] })));
  mkdirSync(join(cwd, "ppo"));
  writeFileSync(join(cwd, "ppo/vecnormalize.pkl"), vecNormalizePickle());
  const { stdout, stderr } = await runCommand(
    `import ${cwd}/ppo.zip --out ${cwd}/ours --env Pendulum-v1`,
  );
  expect(stdout).toBe(`Saved ${cwd}/ours.zip: PPO2 with MlpPolicy, at step 16\n`);
  expect(stderr).toMatch(/^warning: Its actor and critic share layers/);

  const model = await loadModel(join(cwd, "ours"));
  expect(model.envId).toBe("Pendulum-v1");
  expect(
    actionOf(
      model,
      OBSERVATION.map((x) => 1 + 2 * x),
    ),
  ).toBeCloseTo(0.25, 6);

  const before = readFileSync(join(cwd, "ppo.zip"));
  const again = (flags: string) => runCommand(`import ${cwd}/ppo --out ${cwd}/${flags}`);
  await expect(again("ours")).rejects.toThrow(/exists.*--force/);
  await expect(again("./ppo.zip --force")).rejects.toThrow(/is the file to import/);
  expect(readFileSync(join(cwd, "ppo.zip"))).toEqual(before);
});

test("train --from goes on with a model's weights, options and statistics, and can be resumed", async () => {
  const folder = temporaryFolder();
  const parts = sb3Parts({ clip_range: serialized(pyCall("mine.Schedule", [])) });
  const options = { ...quiet, env: "Pendulum-v1", vecNormalize: vecNormalizePickle() };
  const start = await importSb3(await sb3Zip(parts), {
    ...options,
    gamma: 0.5,
    logDir: `${folder}/old`,
  });
  const path = await start.save(join(folder, "start"));
  const train = (flags: string) => runCommand(`train --threads 1 --quiet --out ${folder}/${flags}`);
  const from = `--from ${path} --n-envs 1`;

  await expect(train(`a ${from}`)).rejects.toThrow(/does not hold its clipRange.*add --clip-range/);
  await expect(train(`a ${from} --algo sac`)).rejects.toThrow(
    /algorithm "PPO2", which --algo cannot change to "SAC"/,
  );
  await expect(train(`a ${from} --no-normalize`)).rejects.toThrow(
    /normalize true, which --from cannot/,
  );
  await train(`whole ${from} --clip-range 0.1 --seed 1 --timesteps 16`);
  await train(`halves ${from} --clip-range 0.1 --seed 1 --timesteps 8`);
  rmSync(path);
  await train("halves --resume --timesteps 16");

  const [whole, halves] = await Promise.all(
    ["whole", "halves"].map((run) => loadModel(join(folder, run, "model"))),
  );
  expect([whole.numTimesteps, halves.numTimesteps]).toEqual([32, 32]);
  expect(halves.getParameters()).toEqual(whole.getParameters());
  expect(whole.options).toMatchObject({
    gamma: 0.5,
    clipRange: 0.1,
    logDir: join(folder, "whole", "logs"),
  });
  const [before, after] = [start, whole].map(
    (model) => model.getParameters()["action_net.weight"].data,
  );
  expect(after).not.toEqual(before);
  expect([...after]).toEqual([...before].map((weight) => expect.closeTo(weight, 1)));
  const [old, now] = [start, whole].map((model) =>
    model.playing.preprocessing().normalizer!.getStatistics(),
  );
  expect(now.observations[0]!.count).toBeGreaterThan(old.observations[0]!.count);
});

test("what only training needs, and cannot be read, is asked for by name", async () => {
  const parts = sb3Parts({
    clip_range: serialized(pyCall("mine.ConstantSchedule", [], { val: 1 })),
    policy_kwargs: serialized({ optimizer_class: pyName("torch.optim.radam.RAdam") }),
  });
  const warnings: string[] = [];
  const onWarning = (warning: string) => warnings.push(warning);
  const model = await importSb3(await sb3Zip(parts), { env: "Pendulum-v1", onWarning });
  expect(warnings.join()).toMatch(/clipRange is left out.*mine\.ConstantSchedule.*RAdam/);
  await expect(model.learn(8)).rejects.toThrow(/clipRange and policyKwargs\.optimizer/);
});

const policyOf = (path: string) => ({ policy_class: serialized(pyName(path)) });
const { log_std, ...withoutLogStd } = WEIGHTS;

test.each([
  [
    sb3Parts(policyOf("sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy")),
    /class sb3_contrib.*Maskable/,
  ],
  [sb3Parts({ _last_original_obs: [0] }), /under a VecNormalize.*--vec-normalize/],
  [sb3Parts({ policy_kwargs: { sde_net_arch: [4] } }), /sdeNetArch/],
  [sb3Parts({ action_space: serialized(pyCall("gym.spaces.Text", [])) }), /action_space.*Text/],
  [sb3Parts({}, { ...WEIGHTS, "extra.bias": log_std }), /has the weights "extra.bias"/],
  [sb3Parts({}, withoutLogStd), /lacks the weights "log_std"/],
  [sb3Parts({}, { ...WEIGHTS, log_std: [[2], [0, 0]] }), /"log_std" have the shape \[2\]/],
  [
    sb3Parts({}, { ...WEIGHTS, log_std: [[1], [NaN]] }),
    /Cannot import.*NaN or an infinity in "log_std"/,
  ],
])("what cannot be represented is refused by name: case %#", async (parts, message) => {
  const importing = importSb3(await sb3Zip(parts), quiet);
  await expect(importing).rejects.toThrow(CheckpointError);
  await expect(importing).rejects.toThrow(message);
});

test.each([
  ["parameter_list", /Stable-Baselines 2/],
  ["model.json", /steady-rl model already/],
  ["notes.txt", /no policy\.pth/],
])("a zip of %s is told apart", async (name, message) => {
  await expect(importSb3(await zip({ [name]: Buffer.of() }))).rejects.toThrow(message);
});

test.each([{ frameStack: 0 }, { vecNormalize: true }, { vecNormalise: "a.pkl" }])(
  "the options %j are refused",
  async (options) => {
    await expect(importSb3(await sb3Zip(), { ...quiet, ...options })).rejects.toThrow(OptionError);
  },
);

test("a model with any of its pickles mutated is imported or is refused for a reason", async () => {
  const random = new Random(0);
  const count = Number(process.env.STEADY_RL_FUZZ ?? 300);
  let refused = 0;
  const sound = { ...sb3Parts(), statistics: vecNormalizePickle() };
  const pickled = Object.keys(sound.data).filter((name) => sound.data[name][":serialized:"]);
  const inTorch = (torch) => ({
    ...torch,
    "archive/data.pkl": mutate(torch["archive/data.pkl"], random),
  });
  const inData = (name: string) => {
    const bytes = mutate(Buffer.from(sound.data[name][":serialized:"], "base64"), random);
    return { ...sound.data, [name]: { ":serialized:": bytes.toString("base64") } };
  };
  const changes = [
    () => ({ policy: inTorch(sound.policy) }),
    () => ({ optimizer: inTorch(sound.optimizer) }),
    () => ({ statistics: mutate(sound.statistics, random) }),
    () => ({ data: inData(pickled[random.integer(pickled.length)]) }),
  ];
  for (let i = 0; i < count; i++) {
    const parts = { ...sound, ...changes[i % 4]() };
    await importSb3(await sb3Zip(parts), { ...quiet, vecNormalize: parts.statistics }).catch(
      (error) => {
        // Any other cause is a check that is missing.
        if (!(error.cause instanceof FormatError || error.cause instanceof SteadyError))
          throw error;
        refused++;
      },
    );
  }
  expect(refused).toBeGreaterThan(count / 4);
  expect(refused).toBeLessThan(count);
});
