import { CheckpointCallback, EvalCallback } from "../../../callbacks/index.js";
import { EnvError } from "../../../core/errors.js";
import type { PolicyName } from "../../../policies/architecture.js";
import { makeVecEnv, VecFrameStack, VecNormalize, type VecEnv } from "../../../vec-env/index.js";
import type { BaseModel } from "../../model/base-model.js";
import { envSource, isModulePath } from "../env-source.js";
import { interruptibly } from "../interrupts.js";
import { planNewRun, planResumedRun, type TrainFlags } from "./plan.js";
import { loadFurthest } from "./resume.js";
import { CHECKPOINT_PREFIX, RunFolder } from "./run-folder.js";
import { algorithmNamed, algorithmOptions, type Settings } from "./settings.js";

const MOST_STEPS_BETWEEN_SAVES = 100_000;

interface Run {
  model: BaseModel;
  settings: Settings;
  folder: RunFolder;
  evalEnv: VecEnv | undefined;
  quiet: boolean;
}

/** `steady-rl train`. `given` holds the settings from the flags. */
export async function train(flags: TrainFlags, given: readonly object[]): Promise<void> {
  const resumed = flags.resume ? await planResumedRun(flags, given) : undefined;
  const settings = resumed?.settings ?? (await planNewRun(flags, given));
  let unlock = resumed?.folder.lock();
  let env: VecEnv | undefined, evalEnv: VecEnv | undefined;
  try {
    // The envs and the model come first, so that wrong settings leave no folder behind.
    env = await makeEnvs(settings, settings.nEnvs);
    if (settings.evalFreq) evalEnv = await makeEnvs(settings, 1);
    const model = await makeModel(settings, wrap(env, settings), resumed?.folder);
    const folder = resumed?.folder ?? RunFolder.create(flags.out, model.algorithm, settings.env);
    unlock ??= folder.lock();
    const run = { model, settings, folder, evalEnv, quiet: flags.quiet ?? false };
    await interruptibly((signal) => learnAndSave(run, signal));
  } finally {
    unlock?.();
    await Promise.all([env?.close(), evalEnv?.close()]);
  }
}

function makeEnvs({ env, seed, vecEnv, envOptions }: Settings, nEnvs: number): Promise<VecEnv> {
  return makeVecEnv(envSource(env), { nEnvs, vecEnv, seed: seed!, envOptions: envOptions ?? {} });
}

function wrap(bare: VecEnv, { normalize, frameStack, gamma }: Settings): VecEnv {
  // Rewards are scaled by the spread of the same discounted return that the critic learns.
  const options = { gamma: gamma as number, ...(normalize as object) };
  const env = normalize ? new VecNormalize(bare, options) : bare;
  return frameStack > 1 ? new VecFrameStack(env, frameStack) : env;
}

async function makeModel(settings: Settings, env: VecEnv, resumed?: RunFolder): Promise<BaseModel> {
  const Algorithm = algorithmNamed(settings.algo);
  const options = algorithmOptions(settings);
  const custom = isModulePath(settings.policy) ? { module: settings.policy } : undefined;
  const model = resumed && (await loadFurthest(resumed, { ...options, env, policy: custom }));
  return model ?? new Algorithm(custom ?? (settings.policy as PolicyName), env, options);
}

async function learnAndSave(run: Run, signal: AbortSignal): Promise<void> {
  const { model, settings, folder, quiet } = run;
  const say = (line: string): unknown => quiet || process.stdout.write(`${line}\n`);
  const logs = folder.file("logs");
  model.setOptions({
    logDir: settings.logDir ?? logs,
    tensorboardLog: settings.tensorboardLog ?? logs,
  });
  await folder.describe(settings);

  const start = { time: performance.now(), timestep: model.numTimesteps };
  const from = start.timestep > 0 ? ` from step ${start.timestep}` : "";
  say(`Training ${model.algorithm} on ${settings.env}${from}, in ${folder.path}`);
  try {
    await model.learn(Math.max(0, settings.timesteps - start.timestep), {
      callback: callbacksOf(run),
      progressBar: !quiet && model.options.verbose === 0,
      logInterval: settings.logInterval ?? undefined,
      signal,
    });
  } catch (error) {
    // An env's fault leaves the weights good. Its error is the one to show, whatever the save does.
    if (error instanceof EnvError && model.numTimesteps > start.timestep) {
      await model.save(folder.file("model")).then(
        (path) => say(`Saved ${path}`),
        () => {},
      );
    }
    throw error;
  }

  const seconds = ((performance.now() - start.time) / 1000).toFixed(1);
  say(
    `Saved ${await model.save(folder.file("model"))} at step ${model.numTimesteps}, after ${seconds} s`,
  );
  if (model.stopReason === "signal") say(`To go on: steady-rl train --out ${folder.path} --resume`);
}

function callbacksOf({ settings, folder, evalEnv }: Run): (CheckpointCallback | EvalCallback)[] {
  const { timesteps, keepLast, evalFreq, evalEpisodes } = settings;
  const checkpoints = new CheckpointCallback({
    saveFreq: settings.saveFreq ?? Math.min(Math.ceil(timesteps / 10), MOST_STEPS_BETWEEN_SAVES),
    savePath: folder.file("checkpoints"),
    namePrefix: CHECKPOINT_PREFIX,
    keepLast,
  });
  if (!evalEnv || !evalFreq) return [checkpoints];
  const evaluation = new EvalCallback(evalEnv, {
    evalFreq,
    nEvalEpisodes: evalEpisodes,
    bestModelSavePath: folder.path,
    logPath: folder.file("logs"),
  });
  return [evaluation, checkpoints];
}
