// Loads a CartPole model of any algorithm, and plays on a VecEnv and then on one bare env.
import { setTimeout } from "node:timers/promises";
import { FrameViewer, loadModel, makeEnv, makeVecEnv } from "steady-rl";

const model = await loadModel(process.argv[2]);

const envs = await makeVecEnv("CartPole-v1", { nEnvs: 4, seed: 1 });
let observations = await envs.reset();
const scores: number[] = [];
while (scores.length < 4) {
  const result = await envs.step(model.predict(observations, { deterministic: true }).action);
  for (const { episode } of result.infos) if (episode) scores.push(episode.reward);
  observations = result.observations;
}
console.log(`On a VecEnv: ${scores.join(", ")}`);

// At a terminal, it is shown in a browser at the env's own speed.
const viewer = process.stdout.isTTY ? await FrameViewer.open() : undefined;
if (viewer) console.log(`Watch at ${viewer.url}`);

const env = makeEnv("CartPole-v1");
let { observation } = env.reset({ seed: 1 });
let score = 0;
for (let done = false; !done;) {
  const result = env.step(model.predict(observation, { deterministic: true }).action);
  ({ observation } = result);
  score += result.reward;
  done = result.terminated || result.truncated;
  const frame = env.render();
  if (viewer) await setTimeout(20, viewer.show(frame));
}
console.log(`On one env: ${score}`);
