import type { ModuleSource } from "../../vec-env/env.js";
import { resolveSource } from "../../vec-env/sources/env-recipe.js";
import { isModuleSource, resolveModuleSource } from "../../vec-env/sources/module-source.js";
import { resolveWrappers } from "../../vec-env/wrappers/env/apply-wrappers.js";
import type { ActorWork } from "../../distributed/impala/join-learner.js";
import { envSource, isModulePath } from "../env-source.js";
import { envOptionsOf } from "../training/env-options.js";
import { planRun, ownAlgorithm } from "../training/plan.js";
import { lastValue, type Settings } from "../training/settings.js";
import { trainingObjective } from "../tuning/training-objective.js";
import type { CodeFlags, WorkPlan } from "./plan.js";

/** The work of a worker that was given a run's settings. */
export async function planTraining(flags: CodeFlags, given: readonly object[]): Promise<WorkPlan> {
  const plan: WorkPlan = {
    async forStudy() {
      const { settings } = await planRun(flags, given);
      resolveSource(envSource(settings.env));
      return {
        objective: trainingObjective(settings),
        advice: "Give the worker the search's own flags, or a copy of its config.json as --config.",
      };
    },
    async forLearner() {
      const isOwn = await ownAlgorithm({ config: flags.config, algo: lastValue(given, "algo") });
      const { settings } = await planRun(flags, [
        isOwn ? {} : { algo: "impala" },
        ...given,
        { from: null },
      ]);
      return actorCodeOf(settings, flags.export);
    },
  };
  await plan.forStudy().catch(() => plan.forLearner());
  return plan;
}

function actorCodeOf(settings: Settings, exportName: string | undefined): ActorWork["code"] {
  const { policy, policyKwargs, augment } = settings;
  const source = envSource(settings.env);
  const { extractor } = policyKwargs as { extractor?: unknown };
  const asModule = (given: unknown): ModuleSource | undefined => {
    const named = isModulePath(given) ? { module: given } : given;
    return isModuleSource(named) ? resolveModuleSource(named) : undefined;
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
