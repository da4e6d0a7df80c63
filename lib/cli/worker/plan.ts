import { OptionError } from "../../../core/errors.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { resolveModuleSource } from "../../../vec-env/sources/module-source.js";
import { asYaml } from "../text-values.js";
import { planNewRun } from "../training/plan.js";
import { trainingObjective } from "../tuning/training-objective.js";

/** The flags that, with the settings, name all the code that a worker may load. */
export interface CodeFlags {
  objective?: string;
  objectiveOptions?: string;
  export?: string;
  config?: string;
  preset: boolean;
}

/** What a worker brings to a run. */
export interface WorkPlan {
  forStudy(): Promise<{ objective: ModuleSource; advice: string }>;
}

export async function planWork(flags: CodeFlags, given: readonly object[]): Promise<WorkPlan> {
  const hasSettings = flags.config !== undefined || given.length > 0;
  if ((flags.objective !== undefined) === hasSettings) {
    throw new OptionError(
      "A worker needs either --objective, or the run's env as --env or in a --config. " +
        "It never loads what a run names.",
    );
  }
  if (flags.objective !== undefined) {
    const objective = resolveModuleSource({
      module: flags.objective,
      export: flags.export,
      options: flags.objectiveOptions && asYaml(flags.objectiveOptions),
    });
    const advice = "Give the worker the same with --objective-options.";
    return { forStudy: async () => ({ objective, advice }) };
  }
  if (flags.objectiveOptions) throw new OptionError("--objective-options needs an --objective.");
  return {
    forStudy: async () => ({
      objective: trainingObjective(await planNewRun(flags, given)),
      advice: "Give the worker the search's own flags, or a copy of its config.json as --config.",
    }),
  };
}
