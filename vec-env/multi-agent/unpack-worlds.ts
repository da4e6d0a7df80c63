import type { BaseVecEnv } from "../stepping/base-vec-env.js";
import { layersOf } from "../stepping/env-results.js";
import type { Env } from "../env.js";
import type { VecEnv } from "../vec-env.js";
import { isMultiAgentEnv } from "./multi-agent-env.js";
import { MultiAgentVecEnv } from "./multi-agent-vec-env.js";
import { Worlds } from "./worlds.js";
import { countCalls } from "../call-counter.js";

/** A VecEnv of packed worlds as one of agents. Any other is given back as it is. */
export function unpackWorlds(env: BaseVecEnv & { envs?: readonly Env[] }, isBare = false): VecEnv {
  if (!env.worldRoles) return env;
  const worlds = (env.envs ?? []).map((one) => (layersOf(one) as unknown[]).find(isMultiAgentEnv)!);
  const shared = new Worlds(env, env.worldRoles);
  if (isBare) shared.ownerMoves = countCalls(worlds[0]);
  return new MultiAgentVecEnv(shared, worlds);
}
