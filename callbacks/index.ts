export { BaseCallback, CallbackList, type Callback, type HookResult } from "./callback.js";
export {
  CheckpointCallback,
  listCheckpoints,
  type CheckpointCallbackOptions,
} from "./checkpoint-callback.js";
export { CurriculumCallback, type CurriculumCallbackOptions } from "./curriculum-callback.js";
export {
  EvalCallback,
  type EvalCallbackOptions,
  type EvaluationEvent,
} from "./evaluation/eval-callback.js";
export {
  evaluatePolicy,
  type EvaluateOptions,
  type EvaluationResult,
} from "./evaluation/evaluate-policy.js";
export type { Evaluation } from "./evaluation/evaluation-history.js";
export type * from "./events.js";
export { EveryNTimesteps, type EveryNTimestepsOptions } from "./every-n-timesteps.js";
export type { LogRow, LogValue, LogWriter, Recordable } from "./logging/log-value.js";
export { Logger } from "./logging/logger.js";
export { PinoWriter } from "./logging/writers/pino-writer.js";
export type { LearnOptions } from "./session.js";
export * from "./stop-training.js";
export type { Finding } from "./diagnosis/causes.js";
export { diagnose, type DiagnoseOptions, type Diagnosis } from "./diagnosis/diagnose.js";
export { TrainingHistory } from "./diagnosis/training-history.js";
export { playMatch, type MatchOptions, type MatchResult } from "./evaluation/match.js";
