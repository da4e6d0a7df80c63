import { makeEnv } from "steady-rl/vec-env";

export default () => makeEnv("CartPole-v1");
