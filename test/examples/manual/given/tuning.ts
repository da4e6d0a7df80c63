import type { Trial } from "steady-rl";

export const validationEnv = "CartPole-v1";
/** The page's callback uses it only once it is given to `learn`. */
export let trial!: Trial;
