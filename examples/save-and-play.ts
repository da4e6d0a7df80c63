// Trains in four child processes and saves the model, which another program then loads and plays.
// Name the algorithm, if you like: PPO2, A2C or ACKTR.
import { fork } from "node:child_process";
import { A2C, ACKTR, PPO2, makeVecEnv } from "steady-rl";

const quick = process.argv.includes("--quick");
const Algorithm = [A2C, ACKTR].find(({ name }) => process.argv.includes(name)) ?? PPO2;

const env = await makeVecEnv("CartPole-v1", { nEnvs: 8, vecEnv: "subproc", nWorkers: 4 });
const model = new Algorithm("MlpPolicy", env, { seed: 0, ...(quick && { nSteps: 16 }) });
await model.learn(quick ? 500 : 200_000, { progressBar: true });
const path = await model.save("runs/save-and-play/cartpole");
await env.close();
console.log(`Saved ${model.algorithm} to ${path}`);

fork(new URL("./save-and-play/play.ts", import.meta.url), [path]).on("exit", (status) => {
  process.exitCode = status ?? 1;
});
