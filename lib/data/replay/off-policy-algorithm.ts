import type { OffPolicyNetwork } from "../../../policies/off-policy/parts.js";
import type { ProgressRemaining } from "../../../core/schedules.js";
import type { Algorithm } from "../../model/algorithm.js";
import { createOptimizer } from "../../optimizers/optimizer-options.js";
import type { OffPolicySetup } from "./experience.js";
import type { Objective } from "./objective.js";
import { offPolicyTrainer } from "./off-policy-trainer.js";
import {
  LIVE_OFF_POLICY_OPTIONS,
  annealedBeta,
  checkOffPolicyOptions,
  offPolicyLogInterval,
} from "./options.js";
import type { OffPolicyOptions } from "./options.js";

const ADAM = { optimizer: "adam", eps: 1e-8 } as const;

/** All that sets one off-policy algorithm apart. */
interface Particulars<Options extends OffPolicyOptions, Network extends OffPolicyNetwork>
  extends
    Pick<Algorithm<Options, Network>, "optionSchema" | "liveOptions" | "createPolicy">,
    Partial<
      Pick<Algorithm<Options, Network>, "checkOptions" | "builtInSchedules" | "restartsSchedule">
    > {
  /** The share of random actions, for an algorithm that is otherwise greedy. */
  readonly explorationRate?: (options: Options, progressRemaining: ProgressRemaining) => number;
  objective(policy: Network, options: Options): Objective<string, never>;
}

export type OffPolicyAlgorithm<
  Options extends OffPolicyOptions,
  Network extends OffPolicyNetwork = OffPolicyNetwork,
> = Algorithm<Options, Network> & Particulars<Options, Network>;

export function offPolicyAlgorithm<
  Options extends OffPolicyOptions,
  Network extends OffPolicyNetwork,
>(own: Particulars<Options, Network>): OffPolicyAlgorithm<Options, Network> {
  const { explorationRate } = own;
  return {
    ...own,
    liveOptions: [...LIVE_OFF_POLICY_OPTIONS, ...own.liveOptions],
    logInterval: 1,
    logIntervalFor: offPolicyLogInterval,
    builtInSchedules: (options) => ({
      ...own.builtInSchedules?.(options),
      ...annealedBeta(options),
    }),
    checkOptions(...given) {
      checkOffPolicyOptions(...given);
      own.checkOptions?.(...given);
    },
    defaultOptimizer: () => ADAM,
    createTrainer(setup: OffPolicySetup<Options, Network>) {
      const { policy, options, experience } = setup;
      return offPolicyTrainer(setup, {
        objective: own.objective(policy, options()),
        optimizer: createOptimizer(options().policyKwargs, ADAM),
        explorationRate:
          explorationRate && (() => explorationRate(options(), experience.progressRemaining)),
      });
    },
  };
}
