import { Batch, Discrete, DummyVecEnv } from "steady-rl/vec-env";

/** Plays the given episodes, lists of observations, over and over. Every step earns `reward`. */
export function replayEnv(observationSpace, episodes, reward = 1) {
  let episode = -1;
  let step = 0;
  return {
    observationSpace,
    actionSpace: new Discrete(2),
    reset() {
      episode = (episode + 1) % episodes.length;
      return { observation: episodes[episode][(step = 0)] };
    },
    step() {
      const observation = episodes[episode][++step];
      return {
        observation,
        reward,
        terminated: step === episodes[episode].length - 1,
        truncated: false,
      };
    },
    getState: () => [episode, step],
    setState: (state) => void ([episode, step] = state),
  };
}

/** A VecEnv with one `replayEnv` for each list of episodes. */
export function replayVecEnv(observationSpace, scripts, options = {}) {
  return new DummyVecEnv(
    scripts.map((episodes) => () => replayEnv(observationSpace, episodes)),
    options,
  );
}

/** A VecEnv that returns the inputs of a reference case. */
export function referenceVecEnv(observationSpace, { reset, steps }) {
  const rowOf = (tensor, row) =>
    tensor.data.slice(row * observationSpace.size, (row + 1) * observationSpace.size);
  const makeEnv = (row) => {
    let step = -1;
    return {
      observationSpace,
      actionSpace: new Discrete(2),
      reset: () => ({
        observation: rowOf(step < 0 ? reset.input : steps[step].input.observations, row),
      }),
      step() {
        const { observations, finalObservations, rewards, terminated, truncated } =
          steps[++step].input;
        return {
          observation: finalObservations[row]?.data ?? rowOf(observations, row),
          reward: rewards.data[row],
          terminated: terminated.data[row],
          truncated: truncated.data[row],
        };
      },
    };
  };
  return new DummyVecEnv(
    Array.from({ length: reset.input.shape[0] }, (_, row) => () => makeEnv(row)),
  );
}

/** Observations as plain arrays, for comparing. */
export function plain(value) {
  if (value instanceof Batch || Array.isArray(value) || ArrayBuffer.isView(value)) {
    return Array.from(value, plain);
  }
  if (typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, plain(part)]));
}
