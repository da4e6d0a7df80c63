import { isDeepStrictEqual } from "node:util";
import { OptionError, isRecord } from "../../core/index.js";
import { entryPath } from "../../host/workers/entry-path.js";
import type { ModuleSource } from "../../vec-env/env.js";
import type { ModelClass } from "../../lib/index.js";
import type { Params } from "../../tuning/search-space.js";
import type { Trial } from "../../tuning/trial.js";
import { findAlgorithm } from "../algorithms.js";
import { isModulePath } from "../env-source.js";
import { throwWithPlace } from "../error-place.js";
import { nest } from "../option-flags.js";
import { resolveSettings, RUN_SETTINGS, type Settings } from "../training/settings.js";
import { withModel, evaluationOf } from "../training/setup.js";

const DEFAULT_EVALUATIONS = 5;

/** The run's other settings define the task and the score, or name a module or a file. */
const SEARCHABLE_RUN_SETTINGS = ["policy", "nEnvs", "frameStack"];
const FIXED_OPTIONS = ["seed", "logDir", "tensorboardLog", "augment", "expertDataset"];

/** The objective of `steady-rl tune`: train with `settings` and a trial's changes, then evaluate. */
export function trainingObjective(settings: Settings): ModuleSource {
  const module = entryPath("#dist/cli/tuning/training-objective.js");
  // Each trial has a seed of its own, so a worker need not know the study's.
  return { module, options: { ...settings, seed: null } };
}

export default async function trainAndScore(trial: Trial, base: Settings): Promise<number> {
  const Algorithm = await findAlgorithm(base.algo).catch(throwWithPlace);
  const settings = { ...settingsWith(base, trial.params, Algorithm), seed: trial.seed };
  const { timesteps, evalFreq } = settings;
  return withModel(settings, { evaluates: true }, (model, evalEnv) =>
    trial.learn(model, timesteps, {
      ...evaluationOf(settings),
      evalEnv: evalEnv!,
      nEvaluations: evalFreq ? Math.ceil(timesteps / evalFreq) : DEFAULT_EVALUATIONS,
    }),
  ).catch(throwWithPlace);
}

/** `base` with a trial's values. They may come from another machine, so they never name code. */
export function settingsWith(base: Settings, params: Params, Algorithm?: ModelClass): Settings {
  const changes = Object.entries(params).map(([path, value]) => nest(path.split("."), value));
  const settings = resolveSettings([base, ...changes], Algorithm);
  const isFixed = (name: string): boolean =>
    name in RUN_SETTINGS.properties
      ? !SEARCHABLE_RUN_SETTINGS.includes(name) ||
        (name === "policy" && isModulePath(settings.policy))
      : FIXED_OPTIONS.includes(name);
  for (const name in settings) {
    const [before, after] = [base[name], settings[name]];
    const [was, is] = isFixed(name) ? [before, after] : [modulesIn(before), modulesIn(after)];
    if (isDeepStrictEqual(was, is)) continue;
    throw new OptionError(
      `A search cannot change ${name} in this way, since trials share their task and their code. ` +
        `It may vary the algorithm's options and ${SEARCHABLE_RUN_SETTINGS.join(", ")}, but no ` +
        `path. For more, write an --objective.`,
    );
  }
  return settings;
}

function modulesIn(value: unknown): unknown[] {
  if (isRecord(value) && "module" in value) return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(modulesIn) : [];
}
