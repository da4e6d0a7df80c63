export * from "../core/index.js";
export type * from "./env.js";
export type * from "./vec-env.js";
export { Acrobot, CartPole, MountainCar, MountainCarContinuous, Pendulum } from "./envs/index.js";
export { makeEnv, registerEnv, type BuiltInEnv, type MakeEnvOptions } from "./registry.js";
export { tileFrames } from "./tile-frames.js";
export { EnvWrapper } from "./wrappers/env/env-wrapper.js";
export { TimeLimit, type TimeLimitOptions } from "./wrappers/env/time-limit.js";
