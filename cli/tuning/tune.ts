import { join } from "node:path";
import { messageOf } from "../../core/errors.js";
import { tune, type StudyResult, type TrialRecord } from "../../tuning/index.js";
import { StudyFile } from "../../tuning/study/study-file.js";
import { redisAddress } from "../../distributed/address.js";
import { interruptibly } from "../interrupts.js";
import { roundNumber, sayHowToJoin, sayUnless, warn, writeJson } from "../output.js";
import { writeSettings } from "../training/saved-settings.js";
import { planStudy, type StudyPlan, type TuneFlags } from "./plan.js";
import { settingsWith, trainingObjective } from "./training-objective.js";

const DEFAULT_TRIALS = 50;

/** `steady-rl tune`. `given` holds the settings from the flags. */
export async function tuneFromFlags(flags: TuneFlags, given: readonly object[]): Promise<void> {
  // A malformed URL is refused before it can leave a folder behind.
  redisAddress(flags);
  const plan = await planStudy(flags, given);
  const { folder, run, space, remembered } = plan;
  const nTrials = remembered.trials ?? DEFAULT_TRIALS;
  const say = sayUnless(flags.quiet);
  await describe(plan);

  say(`Searching ${Object.keys(space).join(", ")} with ${nTrials} trials, in ${folder.path}`);
  sayHowToJoin(flags, say);
  const study = await interruptibly((signal) =>
    tune({
      space,
      objective: run ? trainingObjective(run.settings) : { module: remembered.objective! },
      nTrials,
      nWorkers: flags.jobs,
      redis: flags.redis,
      runName: flags.runName,
      direction: remembered.minimize ? "minimize" : "maximize",
      sampler: remembered.sampler,
      pruner: remembered.pruner,
      studyDir: folder.path,
      seed: plan.seed,
      trialTimeout: remembered.trialTimeout,
      maxSeconds: flags.maxSeconds,
      retryFailed: flags.retryFailed,
      signal,
      async onTrialEnd(trial, { best }) {
        if (trial.state === "failed") warn(describeTrial(trial));
        else say(describeTrial(trial) + (best ? ` Best: ${roundNumber(best.value)}.` : ""));
        if (best?.number !== trial.number) return;
        // It is written again at the end, so a file that is busy need not end the search.
        await writeBest(plan, best).catch((error: unknown) => warn(messageOf(error)));
      },
    }),
  );

  say(countStates(study));
  if (study.best) {
    const { number, value, params, seed } = study.best;
    say(`The best is trial ${number}, with ${roundNumber(value)} from the seed ${seed}:`);
    for (const name in params) say(`  ${name}: ${JSON.stringify(params[name], roundNumbers)}`);
    const path = await writeBest(plan, study.best);
    say(run ? `To train with it: steady-rl train --config ${path}` : `Saved ${path}`);
  }
  if (study.trials.filter(({ state }) => state !== "unfinished").length < nTrials) {
    say(`To go on: steady-rl tune --out ${folder.path} --resume`);
  }
}

/** Records what `--resume` needs, unless another search is using the folder. */
async function describe({ folder, run, remembered, space, seed }: StudyPlan): Promise<void> {
  const file = new StudyFile(folder.path);
  try {
    const search = { ...remembered, ...(!folder.has("study") && { space, seed }) };
    if (run) await folder.describeMany("search", run.settings, search);
    else await writeSettings(folder.file("search"), search);
  } finally {
    file.close();
  }
}

async function writeBest({ folder, run }: StudyPlan, { params }: TrialRecord): Promise<string> {
  const path = join(folder.path, run ? "best_config.json" : "best_params.json");
  const settings = run && settingsWith(run.settings, params, run.Algorithm);
  // The best trial's own seed is likely a lucky one, which would flatter runs that check it.
  if (settings) await writeSettings(path, { ...settings, seed: null });
  else await writeJson(path, params);
  return path;
}

function describeTrial({ number, state, value, reports, error, seconds }: TrialRecord): string {
  if (state === "failed") return `Trial ${number} failed. ${error!.split("\n")[0]}`;
  if (value === undefined) return `Trial ${number} was pruned.`;
  const ending = state === "pruned" ? `was pruned at step ${reports.at(-1)!.step} with` : "scored";
  return `Trial ${number} ${ending} ${roundNumber(value)} after ${seconds!.toFixed(1)} s.`;
}

function countStates({ trials }: StudyResult): string {
  const counts = ["complete", "pruned", "failed"].map(
    (wanted) => `${trials.filter(({ state }) => state === wanted).length} ${wanted}`,
  );
  return `Trials: ${counts.join(", ")}.`;
}

function roundNumbers(_name: string, value: unknown): unknown {
  return typeof value === "number" ? roundNumber(value) : value;
}
