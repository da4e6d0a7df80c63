import type { Env } from "../env.js";
import { Acrobot } from "./acrobot.js";
import { CartPole } from "./cart-pole.js";
import { MountainCar, MountainCarContinuous } from "./mountain-car.js";
import { CartPoleNoVel, PendulumNoVel } from "./no-velocity.js";
import { Pendulum } from "./pendulum.js";
import { TradingEnv } from "./trading.js";
import { ConnectFour, TicTacToe } from "./line-games.js";
import type { BoardGame } from "./board-game.js";

export interface BuiltInEnvSpec {
  Env: new (options: never) => Env;
  maxEpisodeSteps: number;
  /** The mean return at which the task counts as solved. */
  rewardThreshold?: number;
}

export const BUILT_IN_ENVS: Readonly<Record<string, BuiltInEnvSpec>> = {
  "CartPole-v1": { Env: CartPole, maxEpisodeSteps: 500, rewardThreshold: 475 },
  "Pendulum-v1": { Env: Pendulum, maxEpisodeSteps: 200 },
  "Acrobot-v1": { Env: Acrobot, maxEpisodeSteps: 500, rewardThreshold: -100 },
  "MountainCar-v0": { Env: MountainCar, maxEpisodeSteps: 200, rewardThreshold: -110 },
  "MountainCarContinuous-v0": {
    Env: MountainCarContinuous,
    maxEpisodeSteps: 999,
    rewardThreshold: 90,
  },
  "CartPoleNoVel-v1": { Env: CartPoleNoVel, maxEpisodeSteps: 500, rewardThreshold: 475 },
  "PendulumNoVel-v1": { Env: PendulumNoVel, maxEpisodeSteps: 200 },
  "Trading-v0": { Env: TradingEnv, maxEpisodeSteps: Infinity },
};

/** The built-in worlds of several agents. They take no options. */
export const BUILT_IN_GAMES: Readonly<Record<string, new () => BoardGame>> = {
  "TicTacToe-v0": TicTacToe,
  "ConnectFour-v0": ConnectFour,
};
