// From a CSV file of a mediocre controller to a better one. Every figure is a gain over random play,
// as a share of the controller's. It exits with 1 if a run falls below 0.9, or does not end above 1.
//   node benchmarks/logs/going-on.js [--algo sac] [--start pretrain|learnOffline] [--tasks Battery,Drone]
//     [--seeds 0,1,2] [--timesteps 20000] [--options '{"policyKwargs":{"netArch":[64,64]}}']
import { parseArgs } from "node:util";
import { ALGORITHMS } from "steady-rl";
import { TASKS, csvLog, randomPlay, score, scoreOf } from "./tasks.js";

const [EVALUATE_EVERY, STEPS_IN_MEAN] = [1000, 5000];

const defaults = {
  algo: "sac",
  start: "pretrain",
  tasks: Object.keys(TASKS).join(),
  seeds: "0,1,2",
  timesteps: "20000",
  options: "{}",
};
const { values: given } = parseArgs({
  options: Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
  ),
});

for (const name of given.tasks.split(",")) {
  const task = TASKS[name];
  const [random, controller] = [score(task, randomPlay(task)), score(task, task.control)];
  const share = (reward) => Number(((reward - random) / (controller - random)).toFixed(2));
  console.log(`${name}: random ${random.toFixed(1)}, controller ${controller.toFixed(1)}`);
  for (const seed of given.seeds.split(",").map(Number)) {
    const options = { seed, threads: 1, ...JSON.parse(given.options) };
    const model = new ALGORITHMS[given.algo]("MlpPolicy", new task.Env(), options);
    const log = await csvLog(task, task.control, seed);
    await model[given.start](log, given.start === "learnOffline" ? { gradientSteps: 10_000 } : {});

    const curve = [share(scoreOf(task, model))];
    const played = [];
    const callback = { onEpisodeEnd: ({ episode }) => void played.push(episode.reward) };
    while (model.numTimesteps < Number(given.timesteps)) {
      await model.learn(EVALUATE_EVERY, { callback });
      curve.push(share(scoreOf(task, model)));
    }
    // The episodes of training have noise in their actions, and other starts than the scored ones.
    const window = Math.ceil(STEPS_IN_MEAN / new task.Env().maxSteps);
    const means = played
      .slice(window - 1)
      .map((_, i) => played.slice(i, i + window).reduce((a, b) => a + b) / window);
    const [first, lowest, last] = [curve[0], Math.min(...curve), curve.at(-1)];
    const exploring = share(Math.min(...means));
    console.log(JSON.stringify({ seed, first, lowest, last, exploring, curve: curve.join(" ") }));
    if (!(lowest >= 0.9 && last > 1)) process.exitCode = 1;
    model.dispose();
  }
}
