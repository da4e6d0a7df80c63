import { Box, Dict } from "steady-rl";
import { noiseEnv } from "./noise-env.js";

const point = new Box({ low: -1, high: 1, shape: [2] });
const goals = new Dict({ observation: point, achievedGoal: point, desiredGoal: point });

export const goalEnv = { ...noiseEnv(goals, point), computeReward: () => 0 };
