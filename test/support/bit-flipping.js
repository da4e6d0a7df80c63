// Plain JavaScript, so that benchmarks and workers can load it too.
import { Dict, Discrete, MultiBinary, Random } from "steady-rl/vec-env";

/** Each action flips one of `bits` bits, and each step costs 1 until they all match a random goal. */
export default class BitFlipping {
  random = new Random(0);

  constructor({ bits = 4 } = {}) {
    const pattern = new MultiBinary(bits);
    this.bits = bits;
    this.observationSpace = new Dict({ achievedGoal: pattern, desiredGoal: pattern });
    this.actionSpace = new Discrete(bits);
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    this.state = this.observationSpace.sample(this.random);
    this.time = 0;
    return { observation: this.state };
  }

  step(action) {
    this.state.achievedGoal[action] ^= 1;
    const reward = this.computeReward(this.state.achievedGoal, this.state.desiredGoal);
    const truncated = ++this.time === this.bits;
    return { observation: this.state, reward, terminated: reward === 0, truncated };
  }

  computeReward(achievedGoal, desiredGoal) {
    return achievedGoal.every((bit, i) => bit === desiredGoal[i]) ? 0 : -1;
  }

  getState() {
    return { random: this.random.getState(), state: this.state, time: this.time };
  }

  setState({ random, state, time }) {
    this.random.setState(random);
    Object.assign(this, { state, time });
  }
}
