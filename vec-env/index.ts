export * from "../core/public.js";
export type * from "./env.js";
export type * from "./vec-env.js";
export { Acrobot } from "./envs/acrobot.js";
export { CartPole } from "./envs/cart-pole.js";
export { MountainCar, MountainCarContinuous } from "./envs/mountain-car.js";
export { CartPoleNoVel, PendulumNoVel } from "./envs/no-velocity.js";
export { Pendulum } from "./envs/pendulum.js";
export {
  envIds,
  makeEnv,
  registerEnv,
  type BuiltInEnv,
  type MakeEnvOptions,
} from "./sources/registry.js";
export { GifWriter } from "./rendering/gif-writer.js";
export { tileFrames } from "./rendering/tile-frames.js";
export { EnvWrapper } from "./wrappers/env/env-wrapper.js";
export { TimeLimit, type TimeLimitOptions } from "./wrappers/env/time-limit.js";
export type { VecEnvOptions } from "./stepping/base-vec-env.js";
export { DummyVecEnv, toVecEnv } from "./dummy-vec-env.js";
export { makeVecEnv, type MakeVecEnvOptions } from "./make-vec-env.js";
export { RunningMeanStd } from "../core/transforms/running-mean-std.js";
export type { ChannelsOrder } from "../core/transforms/frame-stack.js";
export { VecCheckNan, type VecCheckNanOptions } from "./wrappers/vec/vec-check-nan.js";
export { VecEnvWrapper } from "./wrappers/vec/vec-env-wrapper.js";
export { VecFrameStack, type VecFrameStackOptions } from "./wrappers/vec/vec-frame-stack.js";
export { VecNormalize, type VecNormalizeOptions } from "./wrappers/vec/vec-normalize.js";
export { VecObservationWrapper } from "./wrappers/vec/vec-observation-wrapper.js";
export { isEnvWorker } from "../host/workers/worker-mark.js";
export {
  SubprocVecEnv,
  ThreadVecEnv,
  type WorkerOptions,
  type WorkerVecEnvOptions,
} from "./remote/worker-vec-envs.js";
export { checkEnv, type CheckEnvOptions } from "./check-env/check-env.js";
export type { WrapperName, WrapperSource } from "./wrappers/env/apply-wrappers.js";
export { AtariWrapper, type AtariWrapperOptions } from "./wrappers/env/atari-wrapper.js";
export {
  ClipAction,
  RescaleAction,
  type RescaleActionOptions,
} from "./wrappers/env/box-actions.js";
export { ClipReward, type ClipRewardOptions } from "./wrappers/env/clip-reward.js";
export { FrameSkip, type FrameSkipOptions } from "./wrappers/env/frame-skip.js";
export { LastActionReward } from "./wrappers/env/last-action-reward.js";
export {
  ActionWrapper,
  ObservationWrapper,
  RewardWrapper,
} from "./wrappers/env/transform-wrappers.js";
export { WarpFrame, type WarpFrameOptions } from "./wrappers/env/warp-frame.js";
export { VecMonitor, type VecMonitorOptions } from "./wrappers/vec/vec-monitor.js";
export {
  VecVideoRecorder,
  type VecVideoRecorderOptions,
} from "./wrappers/vec/vec-video-recorder.js";
export * from "./trading/index.js";
export * from "./multi-agent/multi-agent-env.js";
export { BoardGame, type BoardState } from "./envs/board-game.js";
export { ConnectFour, TicTacToe } from "./envs/line-games.js";
export { MultiAgentVecEnv } from "./multi-agent/multi-agent-vec-env.js";
export {
  makeMultiAgentVecEnv,
  type MakeMultiAgentVecEnvOptions,
} from "./multi-agent/make-multi-agent-vec-env.js";
export type { FixedPlayer, PlayerContext, PlayerFunction } from "./multi-agent/players.js";
