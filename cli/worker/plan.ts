import { OptionError } from "../../core/errors.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { resolveModuleSource } from "../../vec-env/sources/module-source.js";
import type { ActorWork } from "../../distributed/impala/join-learner.js";
import { asYaml } from "../text-values.js";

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
  forLearner(): Promise<ActorWork["code"]>;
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
  return (await import("./training-plan.js")).planTraining(flags, given);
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
