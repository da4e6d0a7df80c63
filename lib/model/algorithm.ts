import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { PolicyName } from "../../policies/actor-critic.js";
import type { Policy, Spaces } from "../../policies/policy.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { DefaultOptimizer } from "../optimizers/optimizer-options.js";
import type { OptionSchema } from "../../core/options/index.js";
import type { ResumableTraining, TrainingSetup } from "../training/resumable-training.js";
import type { SavableTrainer, Trainer, TrainerSetup } from "../training/trainer.js";
import type { ModelOptions } from "./model-options.js";
import type { ModelParts } from "./model-parts.js";

/** All that sets one algorithm apart. `BaseModel` supplies the rest. */
export interface Algorithm<
  Options extends ModelOptions,
  Network extends Policy = Policy,
  Halves extends SavableTrainer = Trainer,
> {
  /** Its title is the algorithm's name. */
  readonly optionSchema: OptionSchema;
  /** Options that a trainer reads afresh at each update. Changing another one builds a new trainer. */
  readonly liveOptions: readonly string[];
  /** Updates between rows of the log, unless `learn` is told otherwise. */
  readonly logInterval: number;
  /** Replaces it where the options decide how often updates come. */
  logIntervalFor?(options: Options): number;
  /** Refuses spaces that the algorithm cannot handle. It allocates nothing by their size. */
  createPolicy(name: PolicyName, spaces: Spaces, options: Options): Network;
  /** Refuses options that cannot work with this many envs, such as buffers beyond memory. */
  checkOptions(options: Options, policy: Policy, nEnvs: number, preprocessing: Preprocessing): void;
  /** What follows the progress of training though it is no `Schedule`, such as an ε: its name, by the option of its first value. */
  builtInSchedules?(options: Options): Record<string, string>;
  /** One of those options, where a change of others begins its schedule anew. */
  restartsSchedule?(before: Options, after: Options): string | undefined;
  /** For an algorithm that has `policyKwargs.optimizer`. */
  defaultOptimizer?(options: Options): DefaultOptimizer;
  createTrainer(setup: TrainerSetup<Options, Network>): Halves;
  /** Options that name modules. Like functions, they are not saved. */
  readonly moduleOptions?: readonly string[];
  /** For an algorithm that takes its envs in another form. A new model has no options at first. */
  toTrainingEnv?(given: unknown, options?: Options): VecEnv;
  /** For an algorithm with a loop of its own. */
  createTraining?(
    setup: TrainingSetup<Halves>,
    parts: ModelParts<Options>,
  ): ResumableTraining<Halves>;
}
