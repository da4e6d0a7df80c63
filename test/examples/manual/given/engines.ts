import { PPO2, makeVecEnv } from "steady-rl";

export const env = await makeVecEnv("CartPole-v1");
export const model = new PPO2("MlpPolicy", env, { nSteps: 64, seed: 0 });
await model.save("trained-on-a-gpu.zip");
