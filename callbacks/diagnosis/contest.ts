import { deviation, mean } from "../../core/statistics.js";
import { Pacer } from "../../host/pacer.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { playWith, type Actor } from "../evaluation/play.js";
import { EpisodeQuota } from "../evaluation/episode-quota.js";

/** How one way of playing did. */
export interface Score {
  meanReward: number;
  stdReward: number;
  episodes: number;
  /** How many of those were cut off, and count with the rewards that they had by then. */
  unfinished: number;
}

/** Whether the agent beats another way of playing. Too few episodes leave it `"unclear"`. */
export type Verdict = "better" | "notBetter" | "unclear";

/** Fewer episodes prove nothing, and more are not worth their time. */
const [MIN_EPISODES, MAX_EPISODES] = [10, 100];
/** Leads, in standard errors: one that counts, and one that more episodes would not change. */
const [SIGNIFICANT, SETTLED] = [2, 5];

/** A way of playing, and its returns so far. Episode `i` has the same seed for all of them. */
export class Entrant {
  readonly returns: number[] = [];
  unfinished = 0;

  constructor(readonly actor: Actor) {}

  get score(): Score | null {
    const { returns, unfinished } = this;
    const episodes = returns.length;
    if (episodes === 0) return null;
    return { meanReward: mean(returns), stdReward: deviation(returns), episodes, unfinished };
  }
}

interface Rules {
  seed: number;
  /** Steps after which an episode is cut off. */
  stepLimit: number;
  /** Ends all play. An episode that it interrupts does not count. */
  signal: AbortSignal;
}

/** Compares ways of playing on the same starts, with as few episodes as it takes. */
export class Contest {
  /** Short episodes would never let a timer abort the signal. */
  readonly #pacer = new Pacer();

  constructor(
    readonly env: VecEnv,
    readonly rules: Rules,
  ) {}

  async compare(agent: Entrant, rival: Entrant, maxEpisodes = MAX_EPISODES): Promise<Verdict> {
    while (rival.returns.length < maxEpisodes && !this.rules.signal.aborted) {
      await this.#playRound(agent.returns.length > rival.returns.length ? rival : agent);
      await this.#pacer.tick();
      const { lead, error, count } = leadOf(agent, rival);
      if (count >= MIN_EPISODES && Math.abs(lead) > SETTLED * error) break;
    }
    const { lead, error, spread, count } = leadOf(agent, rival);
    if (count < MIN_EPISODES) return "unclear";
    if (lead > SIGNIFICANT * error) return "better";
    // That no lead shows is not enough: a large one must be ruled out.
    return lead + SIGNIFICANT * error <= spread / 2 ? "notBetter" : "unclear";
  }

  /** One episode in each env. */
  async #playRound(entrant: Entrant): Promise<void> {
    const { seed, stepLimit, signal } = this.rules;
    const returns = new Array<number>(this.env.numEnvs);
    const quota = new EpisodeQuota(this.env, returns.length);
    let playing = returns.length;
    let steps = 0;
    const options = { seed: seed + entrant.returns.length, signal };
    const hasEnded = await playWith(entrant.actor, this.env, options, (step, seen) => {
      if (!step) return true;
      quota.admit(seen!);
      quota.tickets.forEach((ticket, row) => {
        if (ticket < 0) return;
        const episode = step.dones[row] ? step.infos[row].episode : undefined;
        returns[ticket] = episode?.reward ?? (returns[ticket] ?? 0) + step.rewards[row];
        if (!episode) return;
        quota.end(row);
        playing--;
      });
      return playing > 0 && ++steps < stepLimit;
    });
    if (!hasEnded) return;
    // A seat in which no life began leaves a hole.
    returns.forEach((one) => entrant.returns.push(one));
    entrant.unfinished += quota.tickets.filter((ticket) => ticket >= 0).length;
  }
}

/** By how much `a` is ahead, in the episodes that both have played. */
export function leadOf(
  a: Entrant,
  b: Entrant,
): { lead: number; spread: number; error: number; count: number } {
  const count = Math.min(a.returns.length, b.returns.length);
  const gaps = Array.from({ length: count }, (_, i) => a.returns[i] - b.returns[i]);
  const spread = deviation(gaps, count - 1);
  return { lead: mean(gaps), spread, error: spread / Math.sqrt(count), count };
}
