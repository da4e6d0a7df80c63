import { BOOLEAN, checkOptions, without } from "../../../core/options/index.js";
import type { DataSource, FeedSetup } from "../data-source.js";
import type { OffPolicySetup } from "./experience.js";
import { OffPolicyModel } from "./off-policy-model.js";
import { checkOffPolicyOptions, offPolicyLogInterval, replayOptions } from "./options.js";
import type { OffPolicyOptions } from "./options.js";
import { ReplayFeed } from "./replay-feed.js";

/**
 * Off-policy data: samples of a replay buffer, with n-step returns, priorities and hindsight. It
 * takes `replayOptions`. Its models also have `replayBuffer`, `explore`, `remember` and `trainStep`.
 * With `offline: true` they can `learnOffline`, where the update sees `batch.isOffline`.
 */
export function replay(settings: { offline?: boolean } = {}): DataSource<ReplayFeed, "offPolicy"> {
  checkOptions("replay", settings, { offline: BOOLEAN });
  const needed = without(replayOptions, "tau", "maxGradNorm", "extraLoss", "extraLossLearningRate");
  return {
    kind: "offPolicy",
    takesManyAgents: true,
    Model: OffPolicyModel,
    offline: settings.offline,
    needs: { bundle: "replayOptions", options: Object.keys(needed) },
    logInterval: offPolicyLogInterval,
    check: checkOffPolicyOptions,
    open: (setup: FeedSetup<OffPolicyOptions>) =>
      new ReplayFeed(setup as OffPolicySetup<OffPolicyOptions>),
  };
}
