import { CheckpointCallback, EvalCallback } from "../../../callbacks/index.js";
import { EnvError, OptionError } from "../../../core/errors.js";
import type { VecEnv } from "../../../vec-env/index.js";
import { IMPALA } from "../../algorithms/impala.js";
import { redisAddress, type RedisOptions } from "../../distributed/redis/address.js";
import type { BaseModel } from "../../model/base-model.js";
import { interruptibly } from "../interrupts.js";
import { sayHowToJoin, sayUnless } from "../output.js";
import { planNewRun, planResumedRun, type TrainFlags } from "./plan.js";
import { CHECKPOINT_PREFIX, RunFolder } from "./run-folder.js";
import { readSettings } from "./saved-settings.js";
import { algorithmNamed, type Settings } from "./settings.js";
import { withModel } from "./setup.js";

const MOST_STEPS_BETWEEN_SAVES = 100_000;

interface Run {
  model: BaseModel;
  settings: Settings;
  folder: RunFolder;
  evalEnv: VecEnv | undefined;
  quiet: boolean;
  remote: RedisOptions;
}

/** `steady-rl train`. `given` holds the settings from the flags. */
export async function train(typed: TrainFlags, given: readonly object[]): Promise<void> {
  const flags = typed.resume ? { ...typed, out: typed.out ?? RunFolder.latest()?.path } : typed;
  const resumesSeeds = flags.resume && flags.out && new RunFolder(flags.out).has("seeds");
  if (redisAddress(flags) && (flags.seeds || resumesSeeds)) {
    throw new OptionError("--redis serves one run, so it cannot be combined with --seeds.");
  }
  if (flags.seeds || resumesSeeds) return (await import("./seeds.js")).trainSeeds(flags, given);
  if (flags.jobs)
    throw new OptionError("--jobs says how many seeds run at a time, so it needs --seeds.");
  const resumed = flags.resume ? await planResumedRun(flags, given) : undefined;
  await trainRun(resumed?.settings ?? (await planNewRun(flags, given)), flags, resumed?.folder);
}

/** Trains a new run, or goes on with `resumed`. Says whether it reached its end. */
export async function trainRun(
  settings: Settings,
  { out, quiet = false, redis, runName }: Pick<TrainFlags, "out" | "quiet" | "redis" | "runName">,
  resumed?: RunFolder,
): Promise<boolean> {
  if (redis !== undefined && algorithmNamed(settings.algo) !== IMPALA) {
    throw new OptionError(`--redis needs --algo impala, but the run is one of ${settings.algo}.`);
  }
  const remote = redis === undefined ? {} : { redis, runName };
  let unlock = resumed?.lock();
  try {
    // The envs and the model come first, so that wrong settings leave no folder behind.
    const needs = { evaluates: settings.evalFreq !== null, resumed };
    return await withModel(settings, needs, async (model, evalEnv) => {
      const folder = resumed ?? RunFolder.create(out, model.algorithm, settings.env);
      unlock ??= folder.lock();
      const run = { model, settings, folder, evalEnv, quiet, remote };
      await interruptibly((signal) => learnAndSave(run, signal));
      return model.stopReason !== "signal";
    });
  } finally {
    unlock?.();
  }
}

async function learnAndSave(run: Run, signal: AbortSignal): Promise<void> {
  const { model, settings, folder, quiet } = run;
  const say = sayUnless(quiet);
  const logs = folder.file("logs");
  model.setOptions({
    logDir: settings.logDir ?? logs,
    tensorboardLog: settings.tensorboardLog ?? logs,
  });
  const start = { time: performance.now(), timestep: model.numTimesteps };
  const done = start.timestep - (settings.from ? await folder.firstTimestep(start.timestep) : 0);
  const left = Math.max(0, settings.timesteps - done);
  const nothingToDo =
    `Nothing to do: the run in ${folder.path} has done ${done} timesteps, and --timesteps ` +
    `(${settings.timesteps}) is its total. Give more than ${done} to train on.`;
  // Such a total must not replace the one that the run's schedules span.
  if (left === 0 && settings.timesteps !== (await readSettings(folder.file("config"))).timesteps) {
    await model.save(folder.file("model"));
    return say(nothingToDo);
  }
  await folder.describe(settings);

  const from = start.timestep > 0 ? ` from step ${start.timestep}` : "";
  if (left > 0) say(`Training ${model.algorithm} on ${settings.env}${from}, in ${folder.path}`);
  sayHowToJoin(run.remote, say);
  try {
    // With none left, it still finishes a last rollout that was cut short.
    await model.learn(left, {
      callback: callbacksOf(run),
      progressBar: left > 0 && !quiet && model.options.verbose === 0,
      logInterval: settings.logInterval ?? undefined,
      signal,
      ...run.remote,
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
  const wasFinished = left === 0 && model.numTimesteps === start.timestep && folder.has("model");
  const path = await model.save(folder.file("model"));
  say(
    wasFinished ? nothingToDo : `Saved ${path} at step ${model.numTimesteps}, after ${seconds} s`,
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
    stepLimit: settings.evalStepLimit ?? undefined,
    bestModelSavePath: folder.path,
    logPath: folder.file("logs"),
  });
  return [evaluation, checkpoints];
}
