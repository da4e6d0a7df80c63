import { PPO2, makeEnv, makeVecEnv } from "steady-rl";

const withBalance = () => Object.assign(makeEnv("CartPole-v1"), { balance: 100 });

export const env = await makeVecEnv(withBalance);
export const model = new PPO2("MlpPolicy", env, { nSteps: 64, seed: 0 });
