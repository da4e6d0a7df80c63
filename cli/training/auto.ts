// `steady-rl train --algo auto`.
import { readdirSync, rmdirSync } from "node:fs";
import { autoTrain, type AutoEnv, type BestModel } from "../../auto/index.js";
import { OptionError } from "../../core/errors.js";
import { writeOutput } from "../../host/files/cannot-write.js";
import { envSource } from "../env-source.js";
import { interruptibly } from "../interrupts.js";
import { flagOf } from "../option-flags.js";
import { sayUnless, writeJson } from "../output.js";
import { envOptionsOf } from "./env-options.js";
import { planRun, type TrainFlags } from "./plan.js";
import { RunFolder } from "./run-folder.js";
import { readSettings, warnOfMoves } from "./saved-settings.js";
import { checkEnvSettings } from "./setting-checks.js";
import { lastValue, resolveSettings, type Settings } from "./settings.js";

const DEFAULT_SECONDS = 60;
const OF_THE_ENV = ["env", "envOptions", "wrappers", "prices", "priceFormat", "split"];
const OF_THE_RACE = ["algo", "timesteps", "seed", "threads"];

/** Trains, and says so, if the flags or their config file ask for the algorithm "auto". */
export async function trainIfAuto(flags: TrainFlags, given: readonly object[]): Promise<boolean> {
  const config = flags.config ? await readSettings(flags.config) : undefined;
  if (String(lastValue([config?.settings, ...given], "algo")).toLowerCase() !== "auto") {
    const name = (["seconds", "targetReward"] as const).find((one) => flags[one] !== undefined);
    if (name) throw new OptionError(`${flagOf([name])} needs --algo auto.`);
    return false;
  }
  if (config) warnOfMoves(config, (name) => lastValue(given, name) === undefined);
  const { seconds, targetReward, ...file } = config?.settings ?? {};
  const layers = [file, ...given];
  refuseOthers(flags, layers);
  const settings = resolveSettings([...layers, { algo: "ppo" }]);
  checkEnvSettings(settings);
  const budget = {
    seconds: flags.seconds ?? (seconds as number | undefined),
    targetReward: flags.targetReward ?? (targetReward as number | undefined),
    timesteps: lastValue(layers, "timesteps") === undefined ? undefined : settings.timesteps,
  };
  if (Object.values(budget).every((one) => one === undefined)) budget.seconds = DEFAULT_SECONDS;
  await race(settings, budget, flags);
  return true;
}

function refuseOthers(flags: TrainFlags, layers: readonly object[]): void {
  const unfit = (["resume", "seeds", "jobs", "redis", "runName"] as const).find(
    (name) => flags[name],
  );
  if (unfit) {
    throw new OptionError(
      `${flagOf([unfit])} cannot be combined with --algo auto. Its winner is an ordinary run, ` +
        `so use that run's folder or its config.json, without --algo.`,
    );
  }
  const chosen = layers
    .flatMap(Object.keys)
    .find((name) => ![...OF_THE_ENV, ...OF_THE_RACE].includes(name));
  if (chosen) {
    throw new OptionError(
      `--algo auto chooses its own settings, so it takes no ${flagOf([chosen])}. ` +
        `To change one afterwards, give the run's config.json to --config.`,
    );
  }
}

async function race(
  settings: Settings,
  budget: { seconds?: number; targetReward?: number; timesteps?: number },
  { out, quiet, onFolder }: TrainFlags,
): Promise<void> {
  const say = sayUnless(quiet);
  const envFor = (use: "train" | "validation"): AutoEnv => ({
    source: envSource(settings.env),
    envOptions: envOptionsOf(settings, use),
    wrappers: settings.wrappers,
  });
  const [env, evalEnv] = [envFor("train"), envFor("validation")];
  const ofEnv = Object.fromEntries(OF_THE_ENV.map((name) => [name, settings[name]]));
  const folder = RunFolder.create(out, "auto", settings.env);
  const unlock = folder.lock();
  // Each best model is written at once, so that even a kill loses little.
  const onNewBest = async ({ bytes, config }: BestModel): Promise<void> => {
    await folder.describe((await planRun({ preset: false }, [{ ...config, ...ofEnv }])).settings);
    await writeOutput(folder.file("model"), () => bytes);
  };
  say(`Training on ${settings.env}, in ${folder.path}`);
  onFolder?.(folder.path, settings);
  const work = async (signal: AbortSignal): Promise<void> => {
    try {
      const { model, report } = await autoTrain(env, {
        ...{ ...budget, evalEnv, signal, onNewBest },
        seed: settings.seed ?? undefined,
        threads: (settings.threads as number | null) ?? undefined,
        progressBar: !quiet,
      });
      model.dispose();
      const { diagnosis, ...rest } = report;
      await writeJson(folder.file("diagnosis"), diagnosis);
      await writeJson(folder.file("race"), rest);
      say(report.text);
      if (settings.prices) {
        say(
          "It was chosen on the validation prices, which flatters these scores. Judge it with steady-rl backtest.",
        );
      }
    } catch (error) {
      if (error !== signal.reason) throw error;
      say("Stopped before there was a model to save.");
    } finally {
      if (folder.has("model")) {
        say(
          `Saved ${folder.file("model")}. To train it again: steady-rl train --config ${folder.file("config")}`,
        );
      }
    }
  };
  try {
    await interruptibly(work, { saves: true });
  } finally {
    unlock();
    if (out === undefined && readdirSync(folder.path).length === 0) rmdirSync(folder.path);
  }
}
