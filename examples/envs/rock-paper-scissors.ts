import { Discrete, Tuple } from "steady-rl/vec-env";
import type { Env, ResetResult, StepResult } from "steady-rl/vec-env";

export type Pair = [number, number];
export const NO_MOVE = 3;

/**
 * A match to five wins. The action has both players' moves, the observation their last ones, and
 * the reward is the first player's. Move m + 1 beats move m.
 */
export default class RockPaperScissors implements Env<Pair, Pair> {
  observationSpace = new Tuple([new Discrete(4), new Discrete(4)]);
  actionSpace = new Tuple([new Discrete(3), new Discrete(3)]);
  wins: Pair = [0, 0];

  reset(): ResetResult<Pair> {
    this.wins = [0, 0];
    return { observation: [NO_MOVE, NO_MOVE] };
  }

  step([first, second]: Pair): StepResult<Pair> {
    const reward = [0, 1, -1][(first - second + 3) % 3];
    if (reward !== 0) this.wins[reward > 0 ? 0 : 1]++;
    const terminated = this.wins.includes(5);
    return { observation: [first, second], reward, terminated, truncated: false };
  }
}
