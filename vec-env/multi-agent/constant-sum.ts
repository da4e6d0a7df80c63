import { Random } from "../../core/index.js";
import { randomActions } from "../random-actions.js";
import type { VecEnv } from "../vec-env.js";
import { worldsOf } from "./multi-agent-vec-env.js";
import { VecOpponents, hasOpponent } from "./opponents.js";
import { moverOf } from "./players.js";

const [GAMES, FEWEST_GAMES, MOST_STEPS] = [30, 3, 3000];

/**
 * Whether, in a little random play, what one agent won the others lost. A model that plays every
 * agent of such a world always has the same mean return, however good it is. It resets `env`.
 */
export async function isConstantSum(env: VecEnv, steps = MOST_STEPS): Promise<boolean> {
  const worlds = worldsOf(env);
  if (!worlds || worlds.roles.length > 1 || hasOpponent(env)) return false;
  const random = new Random(0, "constant sum");
  const sums = [0];
  const returns = new Set<number>();
  let observations = await env.reset({ seed: 0 });
  for (let step = 0; step < Math.min(steps, MOST_STEPS) && sums.length <= GAMES; step++) {
    const { size, actionMasks } = observations;
    const result = await env.step(randomActions(env.actionSpace, size, actionMasks, random));
    observations = result.observations;
    for (const { episode } of result.infos.slice(0, worlds.maxAgents)) {
      if (episode) returns.add(episode.reward);
      sums[sums.length - 1] += episode?.reward ?? 0;
    }
    if (observations.agents!.find(Boolean)!.game === sums.length) sums.push(0);
  }
  const ended = sums.slice(0, -1);
  const tolerance = 1e-6 * [...returns].reduce((most, one) => Math.max(most, Math.abs(one)), 0);
  const isConstant = ended.every((sum) => Math.abs(sum - ended[0]) <= tolerance);
  return ended.length >= FEWEST_GAMES && returns.size > 1 && isConstant;
}

/** Worlds in which the other teams play at random. */
export function againstRandom(env: VecEnv): VecEnv {
  return new VecOpponents(env, moverOf("random", worldsOf(env)!, "The opponent"));
}

/** `env` in a form in which a better model has a higher return. */
export async function forScoring(env: VecEnv): Promise<VecEnv> {
  return (await isConstantSum(env)) ? againstRandom(env) : env;
}
