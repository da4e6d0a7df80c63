export * from "../vec-env/index.js";
export * from "../callbacks/index.js";
export type { Agent, Model, Parameters, SaveOptions } from "../callbacks/model.js";
export type { PolicyName } from "../policies/actor-critic.js";
export type { ActionMask } from "../core/acting/action-masks.js";
export { nameActivation } from "../policies/activations.js";
export {
  /** The TensorFlow.js that steady-rl uses. Write custom networks with this one. */
  tf,
} from "../compiler/tf.js";
export { stopGradient } from "../policies/ops.js";
export type { DenseOptions, NetworkBuilder } from "../policies/custom/builder.js";
export type {
  CustomNetwork,
  NetworkFunction,
  PolicyOutputs,
} from "../policies/custom/custom-network.js";
export type { ObservationTensors } from "../policies/custom/observation.js";
export type { PortableGraph } from "../compiler/portable/portable-graph.js";
export type { NetworkSource, PolicySource } from "./model/custom/given-code.js";
export type { RecurrentState } from "../core/acting/given-state.js";
export type { Activation, Inspection } from "./acting/inspection.js";
export type {
  AgentOptions,
  InspectOptions,
  PredictOptions,
  Prediction,
} from "../core/acting/player.js";
export * from "./algorithms/index.js";
export { OffPolicyModel, type ExploreOptions } from "./algorithms/off-policy/off-policy-model.js";
export { HerReplayBuffer } from "./algorithms/off-policy/options.js";
export type { Transition } from "./buffers/replay/given-transition.js";
export type { ReplayBuffer, StoredTransition } from "./buffers/replay/replay-buffer.js";
export {
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  type ActionNoise,
} from "./training/off-policy/action-noise.js";
export { importSb3, type ImportOptions } from "./import/import-sb3.js";
export { exportBytes, exportModel } from "./export/export-model.js";
export type { ExportFileOptions, ExportOptions, OnnxOptions } from "./export/export-model.js";
export * from "./imitation/index.js";
export { ActorModel } from "./distributed/learner/actor-model.js";
export type { ActorEnvSettings, ActorEnvSource } from "./distributed/learner/actor-env-source.js";
export type { Transform } from "./distributed/actor/transforms.js";
export { BaseModel } from "./model/base-model.js";
export type { LoadOptions, ModelClass } from "./model/loading.js";
export type { EnvLike } from "./model/model-env.js";
export type { ModelSource } from "./model/saved-model.js";
export { readConfigFile } from "./options/config-file.js";
export type { GivenParameters } from "./parameters/parameter-store.js";
export { linear, type LinearSchedule, type Schedule } from "./math/schedules.js";
export * from "./viewing/index.js";
export * from "./tuning/index.js";
export * from "./trading/index.js";
export type { RedisOptions } from "./distributed/redis/address.js";
