// Trains on real Gymnasium envs, in the Python that STEADY_RL_PYTHON names. Choose one: classic (the
// default), box2d, robot or atari. The last three need Box2D, MuJoCo or ale-py in that Python.
import { PPO2, VecFrameStack, evaluatePolicy, makeVecEnv } from "steady-rl";

const quick = process.argv.includes("--quick");

const TASKS = {
  classic: async () => {
    const env = await makeVecEnv("gym:Acrobot-v1", { nEnvs: 16 });
    const model = new PPO2("MlpPolicy", env, { nSteps: 256, nEpochs: 4 });
    return { env, model, timesteps: 200_000 };
  },
  box2d: async () => {
    const env = await makeVecEnv("gym:LunarLander-v3", { nEnvs: 16 });
    const options = { nSteps: 1024, nEpochs: 4, gamma: 0.999, gaeLambda: 0.98, entCoef: 0.01 };
    return { env, model: new PPO2("MlpPolicy", env, options), timesteps: 1_000_000 };
  },
  robot: async () => {
    const env = await makeVecEnv("gym:Hopper-v5", { nEnvs: 8 });
    const model = new PPO2("MlpPolicy", env, { nSteps: 256 });
    return { env, model, timesteps: 1_000_000 };
  },
  atari: async () => {
    const env = await makeVecEnv("gym:ALE/Tetris-v5", {
      nEnvs: 8,
      envOptions: { frameskip: 1 },
      wrappers: ["AtariWrapper"],
    });
    const options = { nSteps: 128, batchSize: 256, nEpochs: 4, clipRange: 0.1, entCoef: 0.01 };
    const model = new PPO2("CnnPolicy", new VecFrameStack(env, 4), options);
    return { env, model, timesteps: 10_000_000 };
  },
};

const [, task = TASKS.classic] =
  Object.entries(TASKS).find(([name]) => process.argv.includes(name)) ?? [];
const { env, model, timesteps } = await task();
await model.learn(quick ? 1 : timesteps, { progressBar: true });
const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: quick ? 1 : 16 });
console.log(
  `${env.envId}: ${meanReward.toFixed(1)}, saved to ${await model.save("runs/gymnasium/model")}`,
);
await env.close();
