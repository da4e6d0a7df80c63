import { OptionError, SteadyError, TrainingError } from "../../core/errors.js";
import { readConfigFile } from "../../host/files/config-file.js";
import type { VecEnv } from "../../vec-env/index.js";
import { EvalCallback, TrainingHistory, type BaseCallback } from "../../callbacks/index.js";
import type { BaseModel } from "../../lib/index.js";
import { redisAddress } from "../../distributed/address.js";
import { findAlgorithm } from "../algorithms.js";
import { interruptibly } from "../interrupts.js";
import { flagOf } from "../option-flags.js";
import { sayHowToJoin, sayUnless } from "../output.js";
import { checkWritable } from "../writable.js";
import { checkpointsOf } from "./checkpoints.js";
import { reportDiagnosis } from "./diagnosis.js";
import { OUTPUTS } from "./named-files.js";
import { planRun, type TrainFlags } from "./plan.js";
import { warnIfInexact, type Resumed } from "./resume.js";
import { RunFolder } from "./run-folder.js";
import { refuseFlags } from "./setting-checks.js";
import type { Settings } from "./settings.js";
import { withModel, evaluationOf, type ModelOrigin } from "./setup.js";

interface Run extends ModelOrigin {
  model: BaseModel;
  settings: Settings;
  folder: RunFolder;
  evalEnv: VecEnv | undefined;
  resumed: Resumed | undefined;
}

/** `steady-rl train`. `given` holds the settings from the flags. */
export async function train(flags: TrainFlags, given: readonly object[]): Promise<void> {
  const hasSettings = flags.config !== undefined || given.length > 0;
  const out = flags.resume ? (flags.out ?? RunFolder.latest()?.path) : undefined;
  const folder = flags.resume
    ? RunFolder.toResume(out, flags.seeds ? "seeds" : "train", hasSettings)
    : undefined;
  const hasSeeds = flags.seeds !== undefined || folder?.kind === "seeds";
  if (redisAddress(flags) && hasSeeds) {
    throw new OptionError("--redis serves one run, so it cannot be combined with --seeds.");
  }
  if (hasSeeds) return (await import("./seeds.js")).trainSeeds(flags, given, folder);
  if (flags.jobs)
    throw new OptionError("--jobs says how many seeds run at a time, so it needs --seeds.");
  const { settings, typed, changed, envsMoved } = await planRun(flags, given, folder);
  if (settings.evalFreq === null) {
    const names = ["evalEpisodes", "evalStepLimit"].filter((one) => changed?.includes(one) ?? true);
    refuseFlags(given, names, "only --eval-freq and --seeds evaluate");
  }
  await trainRun(settings, flags, { folder, envsMoved, typed });
}

/** Trains a new run, or goes on with one. Says whether it reached its end. */
export async function trainRun(
  settings: Settings,
  flags: Partial<TrainFlags>,
  origin: ModelOrigin,
): Promise<boolean> {
  if (flags.redis !== undefined && !(await findAlgorithm(settings.algo)).takesRemoteActors) {
    throw new OptionError(
      `--redis needs --algo impala, or your own with data: actors(), but the run is one of ${settings.algo}.`,
    );
  }
  for (const name of OUTPUTS) {
    if (settings[name]) checkWritable(flagOf([name]), settings[name] as string, "folder");
  }
  let unlock = origin.folder?.lock();
  try {
    // The envs and the model come first, so that wrong settings leave no folder behind.
    const needs = { evaluates: settings.evalFreq !== null, ...origin };
    return await withModel(settings, needs, async (model, evalEnv, resumed) => {
      const folder = origin.folder ?? RunFolder.create(flags.out, model.algorithm, settings.env);
      unlock ??= folder.lock();
      const run = { ...origin, model, settings, folder, evalEnv, resumed };
      await interruptibly((signal) => learnAndSave(run, flags, signal), { saves: true });
      return model.stopReason !== "signal";
    });
  } finally {
    unlock?.();
  }
}

async function learnAndSave(
  run: Run,
  flags: Partial<TrainFlags>,
  signal: AbortSignal,
): Promise<void> {
  const { model, settings, folder, resumed } = run;
  const { quiet = false, redis, runName } = flags;
  const say = sayUnless(quiet);
  const logs = folder.file("logs");
  model.setOptions({
    logDir: settings.logDir ?? logs,
    tensorboardLog: settings.tensorboardLog ?? logs,
  });
  // Before any other file, so that a kill leaves a folder that is known as a run's.
  const isNew = !folder.holdsRun;
  if (isNew) await folder.describe(settings);
  const start = { time: performance.now(), timestep: model.numTimesteps };
  const first = settings.from ? await folder.firstTimestep(start.timestep, run.typed) : 0;
  const done = start.timestep - first;
  const left = Math.max(0, settings.timesteps - done);
  const nothingToDo =
    `Nothing to do: the run in ${folder.path} has done ${done} timesteps, and --timesteps ` +
    `(${settings.timesteps}) is its total. Give more than ${done} to train on.`;
  // A total that is already reached is not recorded: the run's schedules span the old one.
  if (
    left === 0 &&
    settings.timesteps !== (await readConfigFile(folder.file("config"))).timesteps
  ) {
    await model.save(folder.file("model"));
    return say(nothingToDo);
  }
  if (!isNew) await folder.describe(settings);

  const from = start.timestep > 0 ? ` from step ${start.timestep}` : "";
  if (left > 0) say(`Training ${model.algorithm} on ${settings.env}${from}, in ${folder.path}`);
  sayHowToJoin(flags, say);
  flags.onFolder?.(folder.path, settings);
  const history = new TrainingHistory();
  try {
    // With none left, it still finishes a last rollout that was cut short.
    await model.learn(left, {
      callback: [
        callbacksOf(run),
        history,
        left > 0 && resumed ? { onTrainingStart: () => warnIfInexact(resumed) } : [],
      ],
      progressBar: left > 0 && !quiet && model.options.verbose === 0,
      logInterval: settings.logInterval ?? undefined,
      signal,
      ...(redis !== undefined && { redis, runName }),
    });
  } catch (error) {
    // Only a fault in training spoils the weights. The error is the one to show, whatever the save does.
    const leavesWeights = error instanceof SteadyError && !(error instanceof TrainingError);
    if (leavesWeights && model.numTimesteps > start.timestep) {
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
  else if (flags.diagnosis && !wasFinished)
    await reportDiagnosis({ ...run, quiet, history }, +seconds, signal);
}

function callbacksOf({ model, settings, folder, evalEnv }: Run): BaseCallback[] {
  const { evalFreq } = settings;
  const checkpoints = checkpointsOf(model, settings, folder);
  if (!evalEnv || !evalFreq) return [checkpoints];
  const evaluation = new EvalCallback(evalEnv, {
    evalFreq,
    ...evaluationOf(settings),
    bestModelSavePath: folder.path,
    logPath: folder.file("logs"),
  });
  return [evaluation, checkpoints];
}
