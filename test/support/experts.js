// Datasets for the suites that train every algorithm, GAIL among them.
import { ExpertDataset, Random, makeEnv } from "steady-rl";

/** For an algorithm that needs one, a dataset of random members of the env's spaces. */
export function withExpert(Class, { observationSpace, actionSpace }) {
  if (!("expertDataset" in Class.optionSchema.properties)) return {};
  const random = new Random(0);
  const draw = (space, length) => Array.from({ length }, () => space.sample(random));
  const episodes = [true, false].map((terminated) => ({
    observations: draw(observationSpace, 6),
    actions: draw(actionSpace, 5),
    terminated,
  }));
  return { expertDataset: ExpertDataset.fromEpisodes({ observationSpace, actionSpace }, episodes) };
}

/** One short episode of CartPole that pushes the cart under the pole. */
export const BALANCING = ExpertDataset.fromEpisodes(makeEnv("CartPole-v1"), [
  {
    observations: [-2, -1, 1, 2].map((lean) => [0, 0, lean / 50, lean / 10]),
    actions: [0, 0, 1, 1],
    terminated: true,
  },
]);
