import { onTestFinished } from "vitest";
import { Preprocessing } from "../../core/transforms/preprocessing.js";
import { Random } from "../../core/random.js";
import { ReplayBuffer } from "../../lib/buffers/replay/replay-buffer.js";
import { Replay } from "../../lib/buffers/replay/replay.js";

/** A replay buffer on its own: its inner side and its public one. */
export function replayOf({ observationSpace, actionSpace }, capacity, transforms) {
  const preprocessing = new Preprocessing(observationSpace, transforms);
  const replay = new Replay({
    actionSpace,
    preprocessing: () => preprocessing,
    capacity: () => capacity,
  });
  return { replay, buffer: new ReplayBuffer(replay, new Random(0)) };
}

/**
 * A model that shows what it trains with, in the env's units. `sample()` gives the rows of a gradient step as its
 * programs read them, and `trainer` is there once it has trained.
 */
export function openModel(Class, policy, env, options) {
  const model = new Class(policy, env, { seed: 0, threads: 1, normalize: false, ...options });
  const opened = {
    model,
    get trainer() {
      const { learner } = opened.model.internals.training.trainer;
      return { learner, ...learner.feed };
    },
  };
  opened.random = opened.model.internals.parts.random;
  opened.sample = async (progressRemaining = 1) => {
    const { sampler } = opened.trainer;
    await sampler.sample(progressRemaining);
    const { input, nextInput, ...columns } = sampler.slots;
    delete columns.burnIn;
    const leaves = (name, slots) =>
      (slots?.observations ?? []).map((slot, i) => [i ? `${name}${i}` : name, slot]);
    const named = [
      ...Object.entries(columns),
      ...leaves("observation", input),
      ...leaves("next", nextInput),
      ...(nextInput?.actionMasks ? [["nextMask", nextInput.actionMasks]] : []),
    ];
    return Array.from({ length: columns.rewards.shape[0] }, (_, row) =>
      Object.fromEntries(
        named.map(([name, { shape, data }]) => {
          const width = shape[1] ?? 1;
          return [name, width === 1 ? data[row] : [...data.slice(row * width, (row + 1) * width)]];
        }),
      ),
    );
  };
  onTestFinished(() => opened.model.dispose());
  return opened;
}
