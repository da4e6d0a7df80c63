// Trains AlphaZero with its default settings, and plays it against scripted opponents.
//   node benchmarks/alpha-zero.js [--game connect-four|othello] [--timesteps N] [--games N] [--seed N] [--threads N] [--save PATH]
import { parseArgs } from "node:util";
import { AlphaZero, ConnectFour, Random, makeMultiAgentVecEnv } from "steady-rl";
import { playGames, playerOf, treeSearch, twoPlies } from "./games/opponents.js";
import Othello from "./games/othello.js";

const defaults = {
  game: "connect-four",
  timesteps: "500000",
  games: "100",
  seed: "0",
  threads: "1",
  save: "",
};
const options = Object.entries(defaults).map(([name, value]) => [
  name,
  { type: "string", default: value },
]);
const { values } = parseArgs({ options: Object.fromEntries(options) });
const [timesteps, games, seed, threads] = ["timesteps", "games", "seed", "threads"].map((name) =>
  Number(values[name]),
);
const Game = { "connect-four": ConnectFour, othello: Othello }[values.game];

const env = await makeMultiAgentVecEnv(() => new Game(), { nEnvs: 32, seed });
const model = new AlphaZero("CnnPolicy", env, { seed, threads });
await model.learn(timesteps);
const { user, system } = process.cpuUsage();
const seconds = ((user + system) / 1e6).toFixed(0);
console.log(`${values.game}, seed ${seed}: ${model.numTimesteps} moves in ${seconds} CPU seconds`);
if (values.save) await model.save(values.save);

const random = new Random(seed, "opponents");
for (const [simulations, opponent, count] of [
  [0, twoPlies, 4 * games],
  [64, twoPlies, 4 * games],
  [64, treeSearch, games],
]) {
  const player = playerOf(model.agent({ simulations, deterministic: true }));
  const { wins, draws, losses } = playGames(new Game(), player, opponent, count, random);
  console.log(
    `${simulations} simulations against ${opponent.name}: won ${wins}, drew ${draws}, lost ${losses}`,
  );
}
