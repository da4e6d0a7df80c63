import { Command } from "commander";
import type { FixedPlayer } from "../../vec-env/index.js";
import { wholeNumber } from "../arguments.js";
import type { SavedRun } from "../saved-run.js";

interface MatchFlags {
  env?: string;
  envOptions?: string;
  algo?: string;
  games: number;
  randomMoves: number;
  simulations: number;
  deterministic?: boolean;
  seed?: number;
  json?: boolean;
}

const PLAYER = `A model's zip, a run's folder, "random", or a module whose default export is (observation, actionMask) => action.`;
const NOTES = `
Example:
  steady-rl match runs/new runs/old --games 1000`;

export function matchCommand(): Command {
  return new Command("match")
    .description("play two models or scripts against each other, with sides swapped")
    .argument("<first>", PLAYER)
    .argument("<second>", "The same.")
    .option(
      "--env <id|module>",
      "The world to play. By default the one that a model was trained on.",
    )
    .option("--env-options <options>", "Its options. By default those of that model's run.")
    .option("--algo <module>", "The models' algorithm, if it is your own.")
    .option("--games <n>", "How many games to play.", wholeNumber(1), 100)
    .option("--deterministic", "Models take their best actions in place of sampling.")
    .option("--random-moves <n>", "Makes each agent's first n moves at random.", wholeNumber(0), 0)
    .option(
      "--simulations <n>",
      "Models search this much for each move, in a game of two who take turns.",
      wholeNumber(0),
      0,
    )
    .option("--seed <n>", "Makes the games repeatable.", wholeNumber(0))
    .option("--json", "Prints the result as JSON.")
    .addHelpText("after", NOTES)
    .action(match);
}

async function match(first: string, second: string, flags: MatchFlags): Promise<void> {
  const { playMatch } = await import("../../callbacks/index.js");
  const { OptionError } = await import("../../core/errors.js");
  const { envSource } = await import("../env-source.js");
  const { plainId } = await import("../saved-run.js");
  const { namesSame } = await import("../training/saved-settings.js");
  const { readSetting } = await import("../training/settings.js");
  const sides = [await openPlayer(first, 0, flags), await openPlayer(second, 1, flags)];
  const name = flags.env ?? sides.map(({ saved }) => plainId(saved?.model.envId)).find(Boolean);
  if (name === undefined) {
    throw new OptionError(
      "Say which world to play, as in --env ./my-game.js. A model's file never loads code.",
    );
  }
  const run = sides.map(({ saved }) => saved?.run).find((one) => namesSame(one?.env, name));
  const envOptions = readSetting("envOptions", flags.envOptions ?? run?.envOptions) ?? undefined;
  const { games, deterministic, randomMoves, seed } = flags;
  const options = { games, deterministic, randomMoves, seed, envOptions };
  const result = await playMatch(sides[0].player, sides[1].player, envSource(name), options);

  const { wins, draws, losses, score, interval } = result;
  const [middle, low, high] = [score, ...interval].map((share) => `${(100 * share).toFixed(1)}%`);
  const summary =
    `${first} against ${second}: ${wins} won, ${draws} drawn, ${losses} lost\n` +
    `Score ${middle} (95% confidence interval ${low} to ${high})`;
  process.stdout.write(`${flags.json ? JSON.stringify(result) : summary}\n`);
}

async function openPlayer(
  name: string,
  side: number,
  { algo, simulations, deterministic, seed }: MatchFlags,
): Promise<{ player: FixedPlayer; saved?: SavedRun }> {
  if (name === "random") return { player: name };
  if (/\.[cm]?[jt]s$/.test(name)) {
    const { importExport } = await import("../../vec-env/sources/module-source.js");
    return { player: (await importExport({ module: name })) as FixedPlayer };
  }
  const { openRun } = await import("../saved-run.js");
  const saved = await openRun(name, algo, ["envOptions"]);
  if (simulations === 0) return { player: saved.model, saved };
  const agent = saved.model.agent({
    simulations,
    temperature: deterministic ? 0 : 1,
    seed: seed === undefined ? undefined : seed + side,
  });
  return { player: agent, saved };
}
