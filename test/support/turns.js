// Games for the suites that train every algorithm, AlphaZero among them.
import { makeEnv } from "steady-rl/vec-env";

/** Two players take turns at an env of one agent, and what the mover gains the other loses. */
export class Turns {
  maxAgents = 2;
  #env;
  #mover = 0;

  constructor(env) {
    this.#env = env;
    this.observationSpace = env.observationSpace;
    this.actionSpace = env.actionSpace;
    if (env.actionMask) this.actionMask = () => env.actionMask();
  }

  reset(options) {
    return { observations: { [(this.#mover = 0)]: this.#env.reset(options).observation } };
  }

  step(actions) {
    const [mover, other] = [this.#mover, 1 - this.#mover];
    const { observation, reward, terminated, truncated } = this.#env.step(actions[mover]);
    const rewards = { [mover]: reward, [other]: -reward };
    this.#mover = other;
    if (terminated || truncated)
      return { observations: {}, rewards, terminated: { 0: true, 1: true } };
    return { observations: { [other]: observation }, rewards };
  }

  getState() {
    return { env: this.#env.getState(), mover: this.#mover };
  }

  setState({ env, mover }) {
    this.#env.setState(env);
    this.#mover = mover;
  }
}

export const takesGames = (Class) => "simulations" in Class.optionSchema.properties;

/** An env, or the one with an id, in the form that an algorithm trains on. */
export function fitFor(Class, env) {
  if (!takesGames(Class)) return env;
  return new Turns(typeof env === "string" ? makeEnv(env) : env);
}
