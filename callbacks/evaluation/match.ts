import { BOOLEAN, COUNT, OBJECT, SIGNAL, WHOLE, checkOptions } from "../../core/options/index.js";
import { Batch, OptionError, Random, andThen, mean, randomSeed } from "../../core/index.js";
import { makeMultiAgentVecEnv } from "../../vec-env/multi-agent/make-multi-agent-vec-env.js";
import type { MultiAgentEnvSource } from "../../vec-env/multi-agent/multi-agent-env.js";
import { VecOpponents } from "../../vec-env/multi-agent/opponents.js";
import { moverOf, type FixedPlayer, type Mover } from "../../vec-env/multi-agent/players.js";
import { randomActions } from "../../vec-env/random-actions.js";
import type { MakeEnvOptions } from "../../vec-env/sources/registry.js";
import { episodeShares } from "./episode-quota.js";
import { playWith } from "./play.js";

/** The options of `playMatch`. */
export interface MatchOptions {
  /** Default 100. */
  games?: number;
  /** Whether models take their likeliest actions. By default they sample. */
  deterministic?: boolean;
  /** So many of each agent's first moves are random, so that games differ. Default 0. */
  randomMoves?: number;
  envOptions?: MakeEnvOptions;
  seed?: number;
  /** Stops playing, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** How the first player did. A game is won by the higher mean return of a side's agents. */
export interface MatchResult {
  wins: number;
  draws: number;
  losses: number;
  /** The share of the points, where a draw gives half. */
  score: number;
  /** Wilson's 95% interval for `score`. Draws make it wider than it need be. */
  interval: [low: number, high: number];
  /** The mean by which its return was higher. */
  meanLead: number;
}

const MOST_WORLDS = 16;
const Z_95 = 1.959964;

/** Plays `first` as one team against `second` as all others. Its team changes from game to game. */
export async function playMatch(
  first: FixedPlayer,
  second: FixedPlayer,
  source: MultiAgentEnvSource,
  options: MatchOptions = {},
): Promise<MatchResult> {
  checkOptions("playMatch", options, {
    games: COUNT,
    deterministic: BOOLEAN,
    randomMoves: WHOLE,
    envOptions: OBJECT,
    seed: WHOLE,
    signal: SIGNAL,
  });
  const { games = 100, deterministic, randomMoves = 0, seed = randomSeed(), signal } = options;
  const nEnvs = Math.min(MOST_WORLDS, games);
  const worlds = await makeMultiAgentVecEnv(source, {
    nEnvs,
    seed,
    envOptions: options.envOptions,
  });
  try {
    if (worlds.roles.length > 1) {
      throw new OptionError(
        "A match swaps sides, which roles rule out. Use evaluatePolicy on worlds with { players }.",
      );
    }
    const [ours, theirs] = [first, second].map((player, i) => {
      const random = new Random(seed, `player ${i}`);
      const mover = moverOf(player, worlds, `The ${["first", "second"][i]} player`, deterministic);
      mover.seed?.(random.integer(2 ** 31));
      return randomMoves > 0 ? openingAtRandom(mover, randomMoves, random) : mover.move;
    });
    const owed = episodeShares(games, nEnvs);
    const leads: number[] = [];
    const settle = (world: number, lead: number): void =>
      void (owed[world]-- > 0 && leads.push(lead));
    const env = new VecOpponents(worlds, { move: theirs, settle });
    if (!(await playWith({ act: ours }, env, { signal, advice: "" }, () => leads.length < games)))
      signal!.throwIfAborted();
    if (!env.hasHadRivals) {
      throw new OptionError("The world has only one team, so there is nobody to play against.");
    }
    return resultOf(leads);
  } finally {
    await worlds.close();
  }
}

/** The player is still asked, so that one with a memory sees the whole game. */
function openingAtRandom({ move }: Mover, count: number, random: Random): Mover["move"] {
  const moves: number[] = [];
  return (observations) =>
    andThen(move(observations), (chosen) => {
      const { size, acting, episodeStarts, actionMasks } = observations;
      const actions = new Batch(chosen.space, size);
      const drawn = randomActions(chosen.space, size, actionMasks, random);
      for (let row = 0; row < size; row++) {
        if (episodeStarts![row]) moves[row] = 0;
        if (acting![row]) actions.copyRow(row, moves[row]++ < count ? drawn : chosen, row);
      }
      return actions;
    });
}

function resultOf(leads: readonly number[]): MatchResult {
  const games = leads.length;
  const [wins, draws, losses] = [1, 0, -1].map(
    (sign) => leads.filter((lead) => Math.sign(lead) === sign).length,
  );
  const score = (wins + draws / 2) / games;
  const weight = Z_95 ** 2 / games;
  const middle = (score + weight / 2) / (1 + weight);
  const margin = Math.sqrt(weight * (score * (1 - score) + weight / 4)) / (1 + weight);
  const interval: [number, number] = [Math.max(0, middle - margin), Math.min(1, middle + margin)];
  return { wins, draws, losses, score, interval, meanLead: mean(leads) };
}
