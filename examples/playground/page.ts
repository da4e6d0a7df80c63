// Trains on the page's own thread, while the same model plays in a canvas.
import { A2C, DQN, PPO2, SAC, linear, makeEnv, makeVecEnv } from "steady-rl";
import type { BaseModel, Frame, VecEnv } from "steady-rl";

interface Recipe {
  nEnvs: number;
  timesteps: number;
  make(env: VecEnv): BaseModel;
}

const ppo: Recipe = {
  nEnvs: 8,
  timesteps: 150_000,
  make: (env) =>
    new PPO2("MlpPolicy", env, {
      nSteps: 256,
      gamma: 0.97,
      gaeLambda: 0.9,
      learningRate: linear(1e-3, 0),
    }),
};
const a2c: Recipe = { nEnvs: 8, timesteps: 300_000, make: (env) => new A2C("MlpPolicy", env) };
const dqn: Recipe = {
  nEnvs: 1,
  timesteps: 80_000,
  make: (env) =>
    new DQN("MlpPolicy", env, {
      learningRate: linear(1e-3, 0),
      batchSize: 64,
      targetUpdateInterval: 500,
      nSteps: 3,
    }),
};
const sac: Recipe = {
  nEnvs: 1,
  timesteps: 12_000,
  make: (env) =>
    new SAC("MlpPolicy", env, {
      learningRate: 1e-3,
      batchSize: 128,
      policyKwargs: { netArch: [64, 64] },
    }),
};

const RECIPES: Record<string, Record<string, Recipe>> = {
  "CartPole-v1": { PPO2: ppo, A2C: a2c, DQN: dqn },
  "Acrobot-v1": { PPO2: ppo, A2C: a2c, DQN: dqn },
  "Pendulum-v1": { PPO2: ppo, SAC: sac },
};

const byId = <Kind = HTMLElement>(id: string): Kind => document.getElementById(id) as Kind;
const [envChoice, algorithmChoice, pace] = ["env", "algorithm", "pace"].map(
  byId<HTMLSelectElement>,
);
const trainButton = byId<HTMLButtonElement>("train");
const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

let run: { model: BaseModel; recipe: Recipe; rewards: number[]; curve: [number, number][] };
let training: { stop: AbortController; done: Promise<unknown> } | undefined;

async function restart(): Promise<void> {
  await pause();
  const recipe = RECIPES[envChoice.value][algorithmChoice.value];
  const model = recipe.make(await makeVecEnv(envChoice.value, { nEnvs: recipe.nEnvs }));
  const former = run?.model;
  run = { model, recipe, rewards: [], curve: [] };
  former?.dispose();
  void play(model, envChoice.value);
}

function train(): void {
  const { model, recipe, rewards, curve } = run;
  const stop = new AbortController();
  let due = performance.now();
  const done = model.learn(recipe.timesteps - model.numTimesteps, {
    signal: stop.signal,
    callback: {
      onEpisodeEnd({ episode, numTimesteps }) {
        rewards.push(episode.reward);
        const latest = rewards.slice(-20);
        curve.push([numTimesteps, latest.reduce((a, b) => a + b) / latest.length]);
      },
      // Training waits for a hook that returns a promise, which sets the pace.
      onStep() {
        const now = performance.now();
        due =
          Math.max(due, now - 200) + (1000 * Number(pace.value) * recipe.nEnvs) / recipe.timesteps;
        return due > now + 20 ? sleep(due - now) : undefined;
      },
    },
  });
  training = { stop, done: done.finally(() => (training = undefined)) };
}

async function pause(): Promise<void> {
  training?.stop.abort();
  await training?.done;
}

/** An agent always acts on its model's latest weights. */
async function play(model: BaseModel, id: string): Promise<void> {
  const [env, agent] = [makeEnv(id), model.agent({ deterministic: true })];
  let { observation } = await env.reset();
  while (run.model === model) {
    const result = await env.step(agent.act(observation));
    ({ observation } = result.terminated || result.truncated ? await env.reset() : result);
    draw((await env.render?.())!);
    showProgress();
    await sleep(20);
  }
}

function draw({ width, height, data }: Frame): void {
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let i = 0; i < data.length; i++) image.data[i + Math.floor(i / 3)] = data[i];
  const canvas = Object.assign(document.querySelector("canvas")!, { width, height });
  canvas.getContext("2d")!.putImageData(image, 0, 0);
}

function showProgress(): void {
  const { model, recipe, curve } = run;
  const rewards = curve.map(([, reward]) => reward);
  const [low, high] = [Math.min(...rewards), Math.max(...rewards)];
  const points = curve.map(([x, y]) => [x / recipe.timesteps, (high - y) / (high - low || 1)]);
  document.querySelector("polyline")!.setAttribute("points", points.join(" "));
  byId("low").textContent = rewards.length > 0 ? low.toFixed(0) : "";
  byId("high").textContent = rewards.length > 0 ? high.toFixed(0) : "";
  byId("status").textContent =
    `${model.numTimesteps.toLocaleString("en")} steps · ${model.numEpisodes} episodes` +
    (rewards.length > 0 ? ` · mean reward ${rewards.at(-1)!.toFixed(0)}` : "");
  trainButton.disabled = !training && model.numTimesteps >= recipe.timesteps;
  const label = training ? "Pause" : trainButton.disabled ? "Trained" : "Train";
  if (trainButton.textContent !== label) trainButton.textContent = label;
}

/** The file is a checkpoint, which `loadModel` and the command line open. */
async function download(): Promise<void> {
  const bytes = await run.model.serialize();
  const href = URL.createObjectURL(new Blob([new Uint8Array(bytes)]));
  Object.assign(document.createElement("a"), { href, download: "model.zip" }).click();
}

function listChoices(select: HTMLSelectElement, choices: object): void {
  select.replaceChildren(...Object.keys(choices).map((name) => new Option(name)));
}

envChoice.onchange = () => {
  listChoices(algorithmChoice, RECIPES[envChoice.value]);
  return restart();
};
algorithmChoice.onchange = byId("restart").onclick = restart;
trainButton.onclick = () => (training ? pause() : train());
byId("download").onclick = download;

listChoices(envChoice, RECIPES);
listChoices(algorithmChoice, RECIPES[envChoice.value]);
await restart();
