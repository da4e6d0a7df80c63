// One trial: train on the usual pole with the velocities hidden, and score on a longer one.
import { PPO2, makeVecEnv, search, type Trial } from "steady-rl";

export const space = {
  policy: search.choice(["MlpPolicy", "MlpLstmPolicy"]),
  gamma: search.float(0.9, 0.999),
  entCoef: search.float(1e-5, 0.05, { log: true }),
  learningRate: search.float(1e-4, 1e-2, { log: true }),
};

export default async function objective(
  trial: Trial<typeof space>,
  { timesteps }: { timesteps: number },
): Promise<number> {
  const { policy, ...options } = trial.params;
  const { seed } = trial;
  const env = trial.use(await makeVecEnv("CartPoleNoVel-v1", { nEnvs: 8, seed }));
  const evalEnv = trial.use(await makeVecEnv("CartPoleNoVel-v1", { envOptions: { length: 0.6 } }));
  const policyKwargs = { netArch: [32], ...(policy === "MlpLstmPolicy" && { lstmHiddenSize: 32 }) };
  const model = trial.use(
    new PPO2(policy, env, { ...options, nSteps: 16, batchSize: 128, policyKwargs, seed }),
  );
  return trial.learn(model, timesteps, { evalEnv });
}
