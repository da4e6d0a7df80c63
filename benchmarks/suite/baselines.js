// Measures random play on each task, and the hand-written controllers, and writes baselines.json.
import { writeFileSync } from "node:fs";
import { Random, makeVecEnv } from "steady-rl/vec-env";
import { TASKS, scoringOf } from "./tasks.js";

async function score(task, choose) {
  const { episodes, seed } = scoringOf(task);
  const env = await makeVecEnv(task.env);
  let total = 0;
  for (let episode = 0; episode < episodes; episode++) {
    await env.reset({ seed: seed + episode });
    let stats;
    while (!stats) stats = (await env.step([await choose(env)])).infos[0].episode;
    total += stats.reward;
  }
  await env.close();
  return Number((total / episodes).toPrecision(6));
}

const random = new Random(0);

async function randomAction(env, masked) {
  const [mask] = masked ? await env.envMethod("actionMask") : [];
  for (;;) {
    const action = env.actionSpace.sample(random);
    if (!mask || mask[action]) return action;
  }
}

const baselines = {};
for (const task of TASKS) {
  const Env = task.published ? undefined : (await import(task.env.module)).default;
  baselines[task.name] = {
    random: await score(task, (env) => randomAction(env, Env?.prototype.actionMask)),
    reference: Env && (await score(task, async (env) => (await env.envMethod("control"))[0])),
  };
  console.log(task.name, baselines[task.name]);
}
writeFileSync(
  new URL("baselines.json", import.meta.url),
  `${JSON.stringify(baselines, null, 2)}\n`,
);
