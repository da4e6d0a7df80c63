import { integer, number, schedule } from "../../../core/options/index.js";
import { OptionError } from "../../../core/errors.js";
import { readAll, tf } from "../../../compiler/index.js";
import type { ActingNetwork } from "../../../policies/networks.js";
import { BaseModel } from "../../model/base-model.js";
import type { ModelOptions } from "../../model/model-options.js";
import { SingleBatchFeed } from "../data-source.js";
import type { DataSource, Feed, FeedSetup, Rows } from "../data-source.js";
import { EnvRewards } from "../replay/env-rewards.js";
import { PopulationCollector, type PopulationSetup } from "./population-collector.js";

/** The options of `population()`. */
export const populationOptions = {
  nDelta: integer({
    description: "Random directions in each generation. Each is tried forwards and backwards.",
    default: 8,
    minimum: 1,
    maximum: 65_536,
  }),
  deltaStd: schedule({
    description: "The standard deviation of the noise that is added to each weight.",
    default: 0.05,
  }),
  nEvalEpisodes: integer({
    description: "Episodes that each candidate plays.",
    default: 1,
    minimum: 1,
    maximum: 1000,
  }),
  aliveBonusOffset: number({
    description:
      "Added to each step's reward when candidates are compared. −1 cancels a bonus of 1 for staying alive.",
    default: 0,
  }),
};

/** A generation, with a row for each direction. `input` is only what the envs show now. */
export interface PopulationBatch extends Rows {
  /** `[nDelta, parameters]`: standard normal draws, and 0 for frozen parameters. */
  readonly deltas: tf.Tensor;
  /** `[nDelta]`: the summed rewards of the weights plus `deltaStd` times each, in the env's units. */
  readonly plusReturns: tf.Tensor;
  /** The same for the weights minus that. */
  readonly minusReturns: tf.Tensor;
}

/** Candidates are compared by the env's own rewards, even under a VecNormalize. */
class PopulationModel extends BaseModel<ModelOptions, object> {
  #rewards: EnvRewards | undefined;

  protected override extendSetup(setup: FeedSetup): FeedSetup {
    const rawRewards = (rewards: Float64Array): Float64Array => {
      const env = this.getEnv()!;
      if (this.#rewards?.env !== env) this.#rewards = new EnvRewards(env);
      return this.#rewards.raw(rewards);
    };
    return { ...setup, rawRewards } as FeedSetup;
  }
}

/**
 * Data for evolution strategies: the returns of noisy copies of the network that acts. Each env plays
 * its own copy, and one program acts for them all. It takes `populationOptions`.
 */
export function population(): DataSource<Feed<PopulationBatch>, "plain"> {
  return {
    kind: "plain",
    Model: PopulationModel,
    needs: { bundle: "populationOptions", options: Object.keys(populationOptions) },
    logInterval: () => 1,
    check(_, { policy }) {
      if ((policy.networks[policy.actingName] as ActingNetwork).actEach) return;
      throw new OptionError(
        `population() needs a network with actEach(), such as searchActor(), but "${policy.actingName}" has none.`,
      );
    },
    open(setup: FeedSetup<object>) {
      const collector = new PopulationCollector(setup as PopulationSetup);
      const feed = new SingleBatchFeed<PopulationBatch>(
        (access) => {
          const { input, deltas, returns } = readAll(access, collector.slots);
          const [plusReturns, minusReturns] = tf.unstack(returns);
          return { input, weights: tf.onesLike(plusReturns), deltas, plusReturns, minusReturns };
        },
        () => collector.evidence,
      );
      const report = (metrics: Record<string, number>) => void (metrics.deltaStd = collector.std);
      return Object.assign(feed, { collector, report });
    },
  };
}
