// The public names of lib/. What is built on the models imports only these, as a user does.
export type { PolicyName } from "../policies/architecture.js";
export type { NetworkSource, PolicySource } from "./model/custom/given-code.js";
export type { Activation, Inspection } from "./acting/inspection.js";
export * from "./algorithms/index.js";
export { OffPolicyModel, type ExploreOptions } from "./data/replay/off-policy-model.js";
export { HerReplayBuffer } from "./data/replay/options.js";
export type { Transition } from "./buffers/replay/given-transition.js";
export type { ReplayBuffer, StoredTransition } from "./buffers/replay/replay-buffer.js";
export {
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  type ActionNoise,
} from "./data/replay/action-noise.js";
export * from "./imitation/index.js";
export { ActorModel } from "./actors/learner/actor-model.js";
export type { ActorEnvSettings, ActorEnvSource } from "./actors/learner/actor-env-source.js";
export type { Transform } from "./actors/actor/transforms.js";
export { BaseModel } from "./model/base-model.js";
export type { LoadOptions, ModelClass } from "./model/loading.js";
export type { EnvLike } from "./model/model-env.js";
export { SavedModel, type ModelSource } from "./model/saved-model.js";
export type { GivenParameters } from "./parameters/parameter-store.js";
export * from "./toolkit.js";
export type { RedisOptions } from "./actors/transport.js";
export type { SelfPlaySettings } from "./self-play/options.js";
export type { PastSelf } from "./self-play/self-play.js";
