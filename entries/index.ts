export * from "../vec-env/index.js";
export * from "../callbacks/index.js";
export type { Agent, Model, Parameters, SaveOptions } from "../callbacks/model.js";
export type { Crowd, CrowdOptions, Decision, ModelAgent, Turn } from "../core/acting/agent.js";
export type { ActionMask } from "../core/acting/action-masks.js";
export { nameActivation } from "../policies/activations.js";
export type { DenseOptions, NetworkBuilder } from "../policies/custom/builder.js";
export type {
  CustomNetwork,
  NetworkFunction,
  PolicyOutputs,
} from "../policies/custom/custom-network.js";
export type { ObservationTensors } from "../policies/custom/observation.js";
export type { PortableGraph } from "../compiler/portable/portable-graph.js";
export * from "../lib/index.js";
export type { RecurrentState } from "../core/acting/given-state.js";
export type {
  AgentOptions,
  InspectOptions,
  PredictOptions,
  Prediction,
} from "../core/acting/player.js";
export { importSb3, type ImportOptions } from "../interop/import/import-sb3.js";
export { exportBytes, exportModel } from "../interop/export/export-model.js";
export type {
  ExportFileOptions,
  ExportOptions,
  OnnxOptions,
} from "../interop/export/export-model.js";
export { readConfigFile } from "../host/files/config-file.js";
export * from "../viewing/index.js";
export * from "../auto/index.js";
export * from "../tuning/index.js";
export * from "../trading/index.js";
