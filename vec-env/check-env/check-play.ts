import { Random } from "../../core/random.js";
import type { Findings } from "./findings.js";
import { sameObservation, type Moment, type Trial } from "./trial.js";

/** An episode of random play, which may not have ended. */
interface Episode {
  rewards: number[];
  first: Moment;
  /** Where its last action was chosen. */
  beforeLast: Moment;
  last: Moment;
}

/** Fewer episodes, or shorter ones, can be alike by chance. */
const [MIN_EPISODES, MIN_LENGTH] = [3, 10];
/** This many episodes of one step, after a longer one, are no chance. */
const MANY = 100;

/** Plays at random, and looks for mistakes that show only over many steps. */
export async function checkPlay(trial: Trial, steps: number, findings: Findings): Promise<void> {
  const random = new Random(0, "checkEnv");
  const episodes: Episode[] = [];
  let hasChanged = false;
  for (let step = 0; step < steps; step++) {
    if (episodes.at(-1)?.last.done ?? true) {
      const first = await trial.reset(step === 0 ? { seed: 0 } : {});
      episodes.push({ rewards: [], first, beforeLast: first, last: first });
    }
    const episode = episodes.at(-1)!;
    episode.beforeLast = episode.last;
    episode.last = await trial.step(random);
    episode.rewards.push(episode.last.reward);
    hasChanged ||= !sameObservation(episode.last.observation, episodes[0].first.observation);
  }

  const ended = episodes.filter(({ last }) => last.done);
  const span = `in ${steps} random steps`;
  if (ended.length === 0) {
    findings.warn(
      "end",
      `No episode ended ${span}. If one can go on for ever, so can an evaluation: ` +
        `set truncated after some steps, or wrap the env in TimeLimit.`,
    );
  }
  if (!hasChanged) {
    findings.warn(
      "change",
      `The observation never changed ${span}. Check that step() builds it anew.`,
    );
  }
  if (episodes.every(({ rewards }) => rewards.every((reward) => reward === 0))) {
    findings.warn(
      "reward",
      `Every reward was 0 ${span}. An agent learns nothing until it finds one; consider rewarding progress.`,
    );
  }
  const later = ended.slice(1);
  const endAtOnce = later.length >= MANY && later.every(({ rewards }) => rewards.length === 1);
  if (endAtOnce && trial.stepsToFirstEnd >= MIN_LENGTH) {
    findings.error(
      "seed",
      "Since the first episode ended, every other has ended at its first step. Have reset() " +
        "restore every field, such as a count of steps or a flag that the game is over.",
    );
  }
  if (rewardsAddUp(episodes)) {
    findings.warn(
      "reward",
      "Within an episode the reward only ever rose or stayed, as a total score does. If it is " +
        "one, return only what each step adds to it: the agent adds rewards up itself.",
    );
  }
  if (endsByHiddenClock(ended)) {
    findings.warn(
      "end",
      `Every episode was terminated at step ${ended[0].rewards.length}, and the observation does ` +
        `not show the time. For a time limit set truncated, or else add the time to the observation.`,
    );
  }
}

/** Whether rewards climb from 0 in stairs. The last of an episode may be a penalty. */
function rewardsAddUp(episodes: readonly Episode[]): boolean {
  const runs = episodes.map(({ rewards }) => rewards.slice(0, -1));
  const hasStairs = (run: number[]): boolean =>
    run[0] === 0 &&
    new Set(run.filter((reward, t) => reward > 0 && reward === run[t - 1])).size > 1;
  const neverFalls = (run: number[]): boolean =>
    run.every((reward, t) => reward >= (run[t - 1] ?? 0));
  return runs.some(hasStairs) && runs.every(neverFalls);
}

/** A clock is an element that has moved by the end of an episode, to the same value in all. */
function endsByHiddenClock(ended: readonly Episode[]): boolean {
  if (ended.length < MIN_EPISODES) return false;
  const [{ rewards, first, beforeLast }] = ended;
  const isAlike = (one: Episode): boolean =>
    one.last.terminated && one.rewards.length === rewards.length;
  if (rewards.length < MIN_LENGTH || !ended.every(isAlike)) return false;
  return !beforeLast.observation.some((column, leaf) =>
    column.some(
      (value, i) =>
        value !== first.observation[leaf][i] &&
        ended.every((one) => one.beforeLast.observation[leaf][i] === value),
    ),
  );
}
