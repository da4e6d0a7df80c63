import { Random } from "steady-rl/vec-env";

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * What the suite's envs share: a seed and a time limit. Each has `start()`, `observe()`,
 * `advance(action)`, which returns the reward and may set `over`, and `control()`, the
 * hand-written controller whose score is the task's reference.
 */
export class SuiteEnv {
  random = new Random();
  steps = 0;
  over = false;

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    this.steps = 0;
    this.over = false;
    this.start();
    return { observation: this.observe() };
  }

  step(action) {
    const reward = this.advance(action);
    const truncated = ++this.steps === this.maxSteps && !this.over;
    return { observation: this.observe(), reward, terminated: this.over, truncated };
  }
}
