import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { linear, OptionError } from "steady-rl";
import { expect, test } from "vitest";
import { Random } from "../../core/random.js";
import { openModel } from "../../cli/saved-run.js";
import { planRun } from "../../cli/training/plan.js";
import { train } from "../../cli/training/train.js";
import { mutate } from "../support/mutate.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const FILE = `
atari:
  n_timesteps: !!float 3e6
  policy: 'CnnPolicy'
  frame_stack: 3
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper:
        noop_max: 5
Walk-v0: &walk
  n_timesteps: !!float 7000
  gamma: 0.7
  normalize: "{'norm_obs': False, 'gamma': 0.1}"
  learning_rate: lin_6e-3
Run-v0:
  <<: *walk
  use_sde: True
  policy_kwargs: "dict(activation_fn=nn.ELU,
    net_arch=[dict(pi=[7], vf=[9])],
  )"
`;

function write(name: string, text: string | Buffer) {
  const config = join(temporaryFolder(), name);
  writeFileSync(config, text);
  return { config, preset: true };
}

const plan = (name: string, text: string, ...given: object[]) =>
  planRun(write(name, text), given).then(({ settings }) => settings);
const planEntry = (name: string, lines: string, flags = {}) =>
  plan(name, `Mine-v0:\n  n_timesteps: 9\n  ${lines}`, { env: "./Mine-v0.js", ...flags });

test("an entry is chosen by the env, with its anchors and Python strings, and flags win", async () => {
  expect(await plan("a2c.yml", FILE, { env: "gym:Run-v0" }, { gamma: "0.8" })).toMatchObject({
    algo: "a2c",
    timesteps: 7000,
    gamma: 0.8,
    useSde: true,
    learningRate: linear(6e-3, 0),
    normalize: { normObs: false, normActions: false, epsilon: 1e-8 },
    policyKwargs: { activation: "elu", netArch: { pi: [7], vf: [9] } },
  });
});

test("an Atari game gets our wrappers, and DQN is SB3's plain one", async () => {
  expect(await plan("dqn.yml", FILE, { env: "gym:PongNoFrameskip-v4" })).toMatchObject({
    policy: "CnnPolicy",
    frameStack: 3,
    wrappers: [{ name: "AtariWrapper", options: { noopMax: 5 } }],
    doubleQ: false,
    policyKwargs: { dueling: false },
  });
});

test.each([
  ["ppo_lstm.yml", "policy: MlpLstmPolicy", { algo: "ppo", nSteps: 128, batchSize: 128 }],
  [
    "td3.yml",
    "noise_type: ornstein-uhlenbeck\n  noise_std: 0.4\n  train_freq: [2, episode]",
    { actionNoise: { type: "ornsteinUhlenbeck", sigma: 0.4 }, trainFreq: [2, "episode"] },
  ],
  [
    "sac.yml",
    "replay_buffer_class: HerReplayBuffer\n  replay_buffer_kwargs: dict(n_sampled_goal=7)",
    { replayBufferClass: "HerReplayBuffer", replayBufferKwargs: { nSampledGoal: 7 } },
  ],
  // 12 gradient steps for 24 timesteps, with a move of the targets after every third: 4 moves.
  [
    "sac.yml",
    "n_envs: 2\n  train_freq: 12\n  gradient_steps: 12\n  target_update_interval: 3",
    { targetUpdateInterval: 6 },
  ],
  [
    "ppo.yml",
    "policy_kwargs: dict(optimizer_class=th.optim.RMSprop)",
    { policyKwargs: { optimizer: "rmsprop", optimizerKwargs: { eps: 1e-8 } } },
  ],
  ["ppo.yml", "env_kwargs: dict(wind_power=2)", { envOptions: { wind_power: 2 } }],
  ["ppo.yml", "env_wrapper: mine.Wrapper", { wrappers: [] }, { wrappers: "[]" }],
])("%s reads %j as the zoo does", async (name, lines, settings, flags?) => {
  expect(await planEntry(name, lines, flags)).toMatchObject(settings);
});

test.each([
  ["env_wrapper: mine.FrameSkip", /entry Mine-v0 .* Python class mine\.FrameSkip/],
  ["callback:\n    - mine.Stop:\n        at: 3", /callback needs the Python class mine\.Stop/],
  ["policy: mine.Policy", /Python class "mine\.Policy"/],
  ["policy_kwargs: dict(activation_fn=nn.Mish)", /activation_fn is the Python class nn\.Mish/],
  ["policy_kwargs: dict(net_arch=make())", /in policy_kwargs, it calls make/],
  ["env_kwargs: dict(map=mine.MAP)", /needs Python's mine\.MAP/],
  ["top_quantiles: 2", /entry Mine-v0 .* no option "topQuantiles"/],
])("%j is refused by name", async (lines, message) => {
  await expect(planEntry("ppo.yml", lines)).rejects.toThrow(message);
});

test.each([
  ["ppo.yml", {}, /add --env\. Its entries are atari, Walk-v0, Run-v0/],
  ["ppo.yml", { env: "Swim-v0" }, /no entry for Swim-v0/],
  ["mine.yml", { env: "Run-v0" }, /Add --algo/],
])("%s with %j does not say enough", async (name, given, message) => {
  await expect(plan(name, FILE, given)).rejects.toThrow(message);
});

test("an entry's wrappers are trained with, and eval uses them again", async () => {
  const entry = `Pendulum-v1:
    n_timesteps: 5
    env_wrapper:
      - gymnasium.wrappers.RescaleAction: { min_action: 0, max_action: 7 }`;
  const out = join(temporaryFolder(), "run");
  await train({ ...write("a2c.yml", entry), out, quiet: true }, [{ env: "Pendulum-v1" }]);
  const { model, env } = await openModel(out, {});
  expect(model.actionSpace.toJSON()).toMatchObject({ low: 0, high: 7 });
  expect(env.actionSpace.equals(model.actionSpace)).toBe(true);
  await env.close();
});

test("a mutated file is read, or is refused with a message", async () => {
  const random = new Random(0);
  const flags = write("ppo.yml", "");
  const count = Number(process.env.STEADY_RL_FUZZ ?? 300);
  let refused = 0;
  for (let i = 0; i < count; i++) {
    writeFileSync(flags.config, mutate(Buffer.from(FILE), random));
    await planRun(flags, [{ env: i % 2 ? "Run-v0" : "ALE/Pong-v5" }]).catch((error) => {
      if (!(error instanceof OptionError)) throw error;
      refused++;
    });
  }
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(count);
});
