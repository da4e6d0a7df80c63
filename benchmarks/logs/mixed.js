// Cloning beside offline RL, on a log of mixed quality: in a third of its episodes the suite's reference
// controller plays, in a third the mediocre one, both with noise, and in a third random actions.
// Every figure is a gain over random play, as a share of the reference's.
//   node benchmarks/logs/mixed.js [--algos iql,td3] [--tasks Battery,Drone] [--seeds 0,1,2]
//     [--gradient-steps 10000] [--options '{"policyKwargs":{"netArch":[64,64]}}']
import { parseArgs } from "node:util";
import { ALGORITHMS, IQL, Random } from "steady-rl";
import { clamp } from "../suite/envs/suite-env.js";
import { TASKS, csvLog, randomPlay, score, scoreOf } from "./tasks.js";

const { values: given } = parseArgs({
  options: {
    algos: { type: "string", default: "iql,td3" },
    tasks: { type: "string", default: "Battery,Drone,Autoscaler" },
    seeds: { type: "string", default: "0,1,2" },
    "gradient-steps": { type: "string", default: "10000" },
    options: { type: "string", default: "{}" },
  },
});

/** A tenth of choices are random, and amounts have a deviation of a tenth of half their range. */
function withNoise(control, space, random) {
  return (...seen) => {
    const action = control(...seen);
    if (space.type === "Discrete") return random.uniform() < 0.1 ? space.sample(random) : action;
    const { low, high } = space;
    return action.map((x, i) => clamp(random.normal(x, (high[i] - low[i]) / 20), low[i], high[i]));
  };
}

const reference = (_, env) => env.control();

for (const name of given.tasks.split(",")) {
  const task = TASKS[name];
  const [worst, best] = [score(task, randomPlay(task)), score(task, reference)];
  const share = (reward) => Number(((reward - worst) / (best - worst)).toFixed(2));
  const { actionSpace } = new task.Env();
  const algos = given.algos.split(",").filter((x) => x !== "td3" || actionSpace.type === "Box");
  for (const seed of given.seeds.split(",").map(Number)) {
    const random = new Random(seed);
    const noisy = [reference, task.control].map((each) => withNoise(each, actionSpace, random));
    const players = [...noisy, randomPlay(task, seed)];
    const logs = [];
    for (const player of players) logs.push(await csvLog(task, player, 3 * seed + logs.length));
    const log = logs.reduce((all, one) => all.concat(one));

    const options = { seed, threads: 1, ...JSON.parse(given.options) };
    const clone = new IQL("MlpPolicy", log, options);
    await clone.pretrain(log);
    const row = { task: name, seed, cloning: share(scoreOf(task, clone)) };
    clone.dispose();
    for (const algo of algos) {
      const model = new ALGORITHMS[algo]("MlpPolicy", log, options);
      await model.learnOffline(log, { gradientSteps: Number(given["gradient-steps"]) });
      row[algo] = share(scoreOf(task, model));
      model.dispose();
    }
    console.log(JSON.stringify(row));
  }
}
