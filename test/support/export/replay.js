// It imports nothing, so that a page and a worker can load it too.

/** Plays a recording with the runtime's agent: a bare observation for one env, or else a Batch. */
export function replay({ Batch }, model, { options, steps }) {
  const agent = model.agent(options);
  return steps.map(({ observations, starts, masks }) => {
    const batch = new Batch(model.rawObservationSpace, starts.length);
    observations.forEach((values, leaf) => batch.columns[leaf].set(values));
    let actions;
    if (batch.size > 1) {
      batch.episodeStarts = starts;
      actions = agent.act(batch, masks);
    } else {
      if (starts[0]) agent.reset();
      actions = Batch.from(model.actionSpace, [agent.act(batch.at(0), masks)]);
    }
    return actions.columns.map((column) => Array.from(column));
  });
}
