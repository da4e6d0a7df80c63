import { OptionError } from "../../../core/errors.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { resolveSource } from "../../../vec-env/sources/env-recipe.js";
import { isModuleSource, resolveModuleSource } from "../../../vec-env/sources/module-source.js";
import { resolveWrappers } from "../../../vec-env/wrappers/env/apply-wrappers.js";
import type { ActorCode } from "../../distributed/transport.js";
import { envSource, isModulePath } from "../env-source.js";
import { asYaml } from "../text-values.js";
import { envOptionsOf } from "../training/env-options.js";
import { planNewRun } from "../training/plan.js";
import type { Settings } from "../training/settings.js";
import { trainingObjective } from "../tuning/training-objective.js";

/** The flags that, with the settings, name all the code that a worker may load. */
export interface CodeFlags {
  objective?: string;
  objectiveOptions?: string;
  export?: string;
  config?: string;
  preset: boolean;
}

/** What a worker brings to each kind of run. */
export interface WorkPlan {
  forStudy(): Promise<{ objective: ModuleSource; advice: string }>;
  forLearner(): Promise<ActorCode>;
}

/** Refuses flags that suit no kind of run now, rather than when a run comes. */
export async function planWork(flags: CodeFlags, given: readonly object[]): Promise<WorkPlan> {
  const hasSettings = flags.config !== undefined || given.length > 0;
  if ((flags.objective !== undefined) === hasSettings) {
    throw new OptionError(
      "A worker needs either --objective, or the run's env as --env or in a --config. " +
        "It never loads what a run names.",
    );
  }
  if (flags.objective !== undefined) return planOwnObjective(flags.objective, flags);
  if (flags.objectiveOptions) throw new OptionError("--objective-options needs an --objective.");

  const plan: WorkPlan = {
    async forStudy() {
      const settings = await planNewRun(flags, given);
      resolveSource(envSource(settings.env));
      return {
        objective: trainingObjective(settings),
        advice: "Give the worker the search's own flags, or a copy of its config.json as --config.",
      };
    },
    forLearner: async () =>
      actorCodeOf(
        await planNewRun(flags, [{ algo: "impala" }, ...given, { from: null }]),
        flags.export,
      ),
  };
  await plan.forStudy().catch(() => plan.forLearner());
  return plan;
}

function planOwnObjective(module: string, flags: CodeFlags): WorkPlan {
  const options = flags.objectiveOptions && asYaml(flags.objectiveOptions);
  const objective = resolveModuleSource({ module, export: flags.export, options });
  const advice = "Give the worker the same with --objective-options.";
  return {
    forStudy: async () => ({ objective, advice }),
    forLearner: async () => {
      throw new OptionError("The run is IMPALA's, whose actors need --env and no --objective.");
    },
  };
}

function actorCodeOf(settings: Settings, exportName: string | undefined): ActorCode {
  const { policy, policyKwargs, augment } = settings;
  const source = envSource(settings.env);
  const { extractor } = policyKwargs as { extractor?: unknown };
  const asModule = (given: unknown): ModuleSource | undefined => {
    if (typeof given === "string" && isModulePath(given))
      return resolveModuleSource({ module: given });
    return isModuleSource(given) ? resolveModuleSource(given) : undefined;
  };
  return {
    env: {
      source: resolveSource(
        typeof source === "string" ? source : { ...source, export: exportName },
      ),
      envOptions: envOptionsOf(settings, "train"),
      wrappers: resolveWrappers(settings.wrappers ?? []),
    },
    network: asModule(policy) ?? asModule(extractor),
    augment: asModule(augment),
  };
}
