// All that an algorithm is written with. The built-in ones import nothing else, and it is all public.
import {
  boolean,
  choice,
  custom,
  group,
  integer,
  needs,
  number,
  schedule,
  text,
  withDefault,
  without,
} from "../core/options/index.js";
import { RECURRENT, aboveZero, need, setting } from "./model/option-needs.js";

export { defineAlgorithm } from "./define-algorithm.js";
export type {
  AlgorithmClass,
  AlgorithmDefinition,
  GivenOptionsOf,
  OptionsOf,
} from "./define-algorithm.js";
export type { BoundNetwork, Metrics, ProgramSetup, Step, UpdateParts } from "./learner/step.js";
export type { ExtraLoss, ExtraLossInput } from "./learner/extra-loss.js";
export { OptionError, SpaceError } from "../core/errors.js";
export { linear, type LinearSchedule, type Schedule } from "../core/schedules.js";

/** Makes an algorithm's options. Each is checked, saved, typed and given a flag on the command line. */
export const option = {
  ...{ number, integer, boolean, text, choice, schedule, custom, group, withDefault, without },
  /** The same option, refused where it would have no effect. The next four say when it has one. */
  needs,
  ...{ need, setting, aboveZero, recurrent: RECURRENT },
};

// Sources of data, with their options.
export {
  NO_MORE,
  type Collector,
  type DataSource,
  type Feed,
  type FeedSetup,
  type Rows,
  type Situation,
} from "./data/data-source.js";
export { rollout, type RolloutBatch, type RolloutFeed } from "./data/rollout/rollout.js";
export { minibatchOptions, policyGradientOptions, rolloutOptions } from "./data/rollout/options.js";
export { rnd, type IntrinsicReward } from "./data/rollout/curiosity.js";
export type { LearnedReward, RewardSetup } from "./data/rollout/learned-reward.js";
export {
  datasetOption,
  expertBatches,
  type DatasetSource,
  type ExpertBatches,
} from "./imitation/expert-batches.js";
export { replay } from "./data/replay/replay.js";
export type { ReplayBatch } from "./data/replay/replay-batch.js";
export type { ReplayFeed } from "./data/replay/replay-feed.js";
export { actionNoiseOptions, replayOptions, replaySequenceOptions } from "./data/replay/options.js";
export { segmentOptions, segments, type Segments } from "./data/segments/segments.js";
export {
  population,
  populationOptions,
  type PopulationBatch,
} from "./data/population/population.js";
export { searchedGames, type SearchBatch } from "./data/games/searched-games.js";
export { searchOptions } from "./data/games/options.js";
export { epsilonOptions } from "./data/epsilon.js";
export { actors, sharedActors, weighCopies, type Unrolls } from "./actors/actors.js";
export { workerOptions } from "./actors/options.js";

// Networks, with their options.
export { parameter, withTarget } from "../policies/networks.js";
export type { ActingNetwork, Network, NetworkSetup } from "../policies/networks.js";
export type { PolicyInput } from "../policies/policy.js";
export type { Distribution } from "../policies/distributions/distribution.js";
export { actor, actorCritic, type ActorCriticOutput } from "../policies/actor-critic.js";
export { actorCriticOptions, actorOptions } from "./networks/actor-critic-options.js";
export { qNetwork, valuesAt, type QOutput } from "../policies/off-policy/q-network.js";
export { softActor, type SoftOutput } from "../policies/off-policy/soft-actor.js";
export { deterministicActor } from "../policies/off-policy/deterministic-actor.js";
export { gaussianActor } from "../policies/off-policy/gaussian-actor.js";
export { stateValue } from "../policies/off-policy/state-value.js";
export { criticErrors, critics, lowest } from "../policies/off-policy/critics.js";
export { needContinuous } from "../policies/off-policy/parts.js";
export {
  batchRenormKwargs,
  criticOptions,
  qNetworkOptions,
  quantileKwargs,
  softActorOptions,
} from "./networks/off-policy-options.js";
export { searchActor, type SearchOutput } from "../policies/search-actor.js";
export { searchActorOptions } from "./networks/search-actor-options.js";
export { flatRows } from "../policies/flat-rows.js";
export { network } from "./networks/coded-layers.js";

// Optimizers.
export { adam } from "./optimizers/adam.js";
export { rmsPropOptions } from "./optimizers/optimizer-options.js";
export { kfacOptions } from "./optimizers/kfac/kfac-options.js";
export { useKfac } from "./optimizers/kfac/curvature.js";

// Maths.
export {
  /** The TensorFlow.js that steady-rl uses. Write networks and losses with this one. */
  tf,
} from "../compiler/tf.js";
export { hessianVectorProduct } from "../compiler/gradients.js";
export { clamp, logSoftmax, oneHot, stopGradient } from "../policies/ops.js";
export { allowedOnly } from "../policies/distributions/categorical.js";
export { quantileLoss } from "./math/quantile-loss.js";
export { retrace } from "./math/retrace.js";
export { tdLambda, vtrace } from "./math/vtrace.js";
