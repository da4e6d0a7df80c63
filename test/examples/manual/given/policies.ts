import { Box, Discrete, PPO2, makeEnv, makeVecEnv } from "steady-rl";
import { noiseEnv } from "./noise-env.js";

const withMask = () => Object.assign(makeEnv("CartPole-v1"), { actionMask: () => [0, 1] });
const screen = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });

export const env = withMask();
export const vecEnv = await makeVecEnv(withMask, { nEnvs: 2 });
export const pixelEnv = await makeVecEnv(() => noiseEnv(screen, new Discrete(2)));
export const model = new PPO2("MlpPolicy", env);
export const { observation } = await env.reset();
