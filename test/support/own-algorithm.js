// Plain JavaScript, because other processes import it too. `rl` is the source or the built package.
export function ownAlgorithm(rl, moreOptions = {}) {
  const { option, rolloutOptions } = rl;
  return rl.defineAlgorithm({
    name: "Reinforce",
    options: {
      ...rolloutOptions,
      ...rl.actorOptions,
      nSteps: option.withDefault(rolloutOptions.nSteps, 16),
      lossScale: option.number({ description: "Multiplies the loss.", default: 1, minimum: 0 }),
      ...moreOptions,
    },
    networks: (setup, options) => ({ actor: rl.actor(setup, options) }),
    data: rl.rollout(),
    update: ({ batch, options, descend, mean }) =>
      descend("actor", (actor) => {
        const logProbs = actor(batch.input).distribution.logProb(batch.actions);
        return { loss: mean(logProbs.mul(batch.returns)).mul(-options.lossScale) };
      }),
  });
}
