import { OptionError } from "../../core/errors.js";
import { OBJECT, checkOption } from "../../core/options/index.js";
import { makeVecEnv, type MakeVecEnvOptions } from "../make-vec-env.js";
import type { VecEnv } from "../vec-env.js";
import type { MultiAgentEnvSource } from "./multi-agent-env.js";
import { worldsOf, type MultiAgentVecEnv } from "./multi-agent-vec-env.js";
import { VecOpponents } from "./opponents.js";
import { moverOf, type FixedPlayer } from "./players.js";

/** The options of `makeMultiAgentVecEnv`. `nEnvs` counts worlds. */
export interface MakeMultiAgentVecEnvOptions extends Omit<
  MakeVecEnvOptions,
  "autoReset" | "wrappers" | "monitorDir" | "monitorKwargs"
> {
  /** Who plays the roles that no model is to learn. The result shows the first of the others. */
  players?: Readonly<Record<string, FixedPlayer>>;
  /** Plays every team but one, which changes from game to game. Its agents do not show. */
  opponent?: FixedPlayer;
}

/** Makes `nEnvs` copies of a world that step together, as a VecEnv with a row for each seat. */
export async function makeMultiAgentVecEnv(
  source: MultiAgentEnvSource,
  options?: MakeMultiAgentVecEnvOptions & { opponent?: undefined },
): Promise<MultiAgentVecEnv>;
export async function makeMultiAgentVecEnv(
  source: MultiAgentEnvSource,
  options: MakeMultiAgentVecEnvOptions,
): Promise<VecEnv>;
export async function makeMultiAgentVecEnv(
  source: MultiAgentEnvSource,
  options: MakeMultiAgentVecEnvOptions = {},
): Promise<VecEnv> {
  checkOption("makeMultiAgentVecEnv", "options", options, OBJECT);
  const { players = {}, opponent, ...rest } = options;
  checkOption("makeMultiAgentVecEnv", "players", players, OBJECT);
  const made = await makeVecEnv(source, rest);
  try {
    const worlds = worldsOf(made);
    if (!worlds) {
      throw new OptionError(
        "makeMultiAgentVecEnv was given an env without maxAgents. Give a world of many agents " +
          "that field, or use makeVecEnv for an env of one.",
      );
    }
    for (const [role, player] of Object.entries(players)) worlds.setPlayer(role, player);
    const free = worlds.roles.find((role) => !Object.hasOwn(players, role));
    const env = free === undefined || free === worlds.roles[0] ? made : worlds.role(free);
    const stage = worldsOf(env)!;
    const result =
      opponent === undefined
        ? env
        : new VecOpponents(env, moverOf(opponent, stage, "The opponent"));
    // The players have yet to hear of it.
    if (rest.seed !== undefined) result.seed(rest.seed);
    return result;
  } catch (error) {
    await made.close().catch(() => {});
    throw error;
  }
}
