import { type Program, writeAll, type tf } from "../../../compiler/index.js";
import type { NetworkSetup, Networks } from "../../../policies/networks.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { Metrics, ProgramSetup, Step, StepFunction } from "../../learner/step.js";
import type { RolloutBatch, RolloutFeed } from "./rollout.js";

/** Networks that change the rewards of each rollout before the algorithm sees it, and learn from it. */
export interface LearnedReward<Options, Nets extends Networks> {
  /** Where this is false, it has no networks and costs nothing. */
  isOn?(options: Options): boolean;
  /** They join the algorithm's, and are saved with them. */
  networks(setup: NetworkSetup, options: Options): Nets;
  /** Compiles its steps. What it returns runs first in each update. */
  programs(setup: RewardSetup<Options, Nets>): () => Awaitable<void>;
}

/** A `LearnedReward` of any options and networks. */
export type AnyReward = Omit<LearnedReward<never, Networks>, "programs"> & {
  programs(setup: never): () => Awaitable<void>;
};

/** What a `LearnedReward` is compiled with. The rows of these batches form no sequences. */
export interface RewardSetup<Options, Nets extends Networks> extends ProgramSetup<
  Options,
  Nets,
  RolloutFeed
> {
  /**
   * Compiles a step that gives new `rewards` for the whole rollout, and any metrics. What it returns
   * puts them in place and works out the advantages anew. Logged episodes keep the env's rewards.
   */
  readonly compileRewards: (
    step: (step: Step<Options, Nets, RolloutBatch>) => Metrics & { rewards: tf.Tensor },
  ) => () => Promise<void>;
  /** Compiles a step that reads so many rows of the rollout, drawn anew for each run. */
  readonly compileSample: (
    rows: number,
    step: StepFunction<Options, Nets, RolloutBatch>,
  ) => Program;
}

export function rewardSetup<Options, Nets extends Networks>(
  setup: ProgramSetup<Options, Nets, RolloutFeed>,
): RewardSetup<Options, Nets> {
  const { compile, slot, data } = setup;
  const { size } = data.buffer;
  return {
    ...setup,
    compileRewards(forward) {
      const given = slot([size]);
      // An update that changes the rewards must know those that they replace.
      data.buffer.keepEnvRewards();
      const { run } = compile((step) => {
        const { rewards, ...metrics } = forward(step);
        writeAll(step, given, rewards, "The rewards");
        return metrics;
      }, data.reader());
      return async () => {
        run();
        await given.download();
        data.setRewards(given.data);
      };
    },
    compileSample(count, step) {
      const rows = slot([count], "int32");
      const random = setup.random("reward samples");
      const { run } = compile(step, data.reader({ rows }));
      return {
        run() {
          for (let i = 0; i < count; i++) rows.data[i] = random.integer(size);
          rows.upload();
          run();
        },
      };
    },
  };
}
