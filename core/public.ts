export type { Dtype, Shape, TypedArray } from "./arrays.js";
export { Batch, type BatchData, type SeatedAgent } from "./batch.js";
export {
  CheckpointError,
  DatasetError,
  EngineError,
  EnvError,
  LogError,
  OptionError,
  RedisError,
  SpaceError,
  SteadyError,
  TrainingError,
  UsageError,
} from "./errors.js";
export { Random, type RandomState } from "./random.js";
export type { Serializable } from "./serializable.js";
export * from "./spaces/index.js";
