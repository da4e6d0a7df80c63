// Steps two-player games, whose action is a pair, on worker threads until each has ended once.
import { Random, makeVecEnv } from "steady-rl/vec-env";
import { NO_MOVE, type Pair } from "./envs/rock-paper-scissors.js";

const nEnvs = process.argv.includes("--quick") ? 10 : 1000;
const random = new Random(0);

const stubborn = (own: number): number =>
  own !== NO_MOVE && random.uniform() < 0.3 ? own : random.integer(3);
const counter = (other: number): number =>
  other === NO_MOVE ? random.integer(3) : (other + 1) % 3;

// Without autoReset, a game that has ended stays as it is while the others go on.
const games = await makeVecEnv(
  { module: new URL("./envs/rock-paper-scissors.ts", import.meta.url) },
  { nEnvs, vecEnv: "thread", autoReset: false },
);
let observations = await games.reset();
let dones = new Array<boolean>(nEnvs).fill(false);
let rounds = 0;
for (; !dones.every(Boolean); rounds++) {
  const actions = dones.map((done, game) => {
    const [, second] = observations.at<Pair>(game);
    return done ? null : [counter(second), stubborn(second)];
  });
  ({ observations, dones } = await games.step(actions));
}

const won = (await games.getAttr<Pair>("wins")).filter(([first, second]) => first > second);
console.log(
  `Countering the last move won ${won.length} of ${nEnvs} matches, within ${rounds} rounds`,
);
await games.close();
