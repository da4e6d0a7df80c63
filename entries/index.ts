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
export type { NetworkSource, PolicySource } from "../lib/model/custom/given-code.js";
export type { RecurrentState } from "../core/acting/given-state.js";
export type { Activation, Inspection } from "../lib/acting/inspection.js";
export type {
  AgentOptions,
  InspectOptions,
  PredictOptions,
  Prediction,
} from "../core/acting/player.js";
export * from "../lib/algorithms/index.js";
export {
  OffPolicyModel,
  type ExploreOptions,
} from "../lib/algorithms/off-policy/off-policy-model.js";
export { HerReplayBuffer } from "../lib/algorithms/off-policy/options.js";
export type { Transition } from "../lib/buffers/replay/given-transition.js";
export type { ReplayBuffer, StoredTransition } from "../lib/buffers/replay/replay-buffer.js";
export {
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  type ActionNoise,
} from "../lib/training/off-policy/action-noise.js";
export { importSb3, type ImportOptions } from "../interop/import/import-sb3.js";
export { exportBytes, exportModel } from "../interop/export/export-model.js";
export type {
  ExportFileOptions,
  ExportOptions,
  OnnxOptions,
} from "../interop/export/export-model.js";
export * from "../lib/imitation/index.js";
export { ActorModel } from "../lib/actors/learner/actor-model.js";
export type { ActorEnvSettings, ActorEnvSource } from "../lib/actors/learner/actor-env-source.js";
export type { Transform } from "../lib/actors/actor/transforms.js";
export { BaseModel } from "../lib/model/base-model.js";
export type { LoadOptions, ModelClass } from "../lib/model/loading.js";
export type { EnvLike } from "../lib/model/model-env.js";
export type { ModelSource } from "../lib/model/saved-model.js";
export { readConfigFile } from "../host/files/config-file.js";
export type { GivenParameters } from "../lib/parameters/parameter-store.js";
export { linear, type LinearSchedule, type Schedule } from "../core/schedules.js";
export * from "../viewing/index.js";
export * from "../tuning/index.js";
export * from "../trading/index.js";
export type { RedisOptions } from "../distributed/address.js";
