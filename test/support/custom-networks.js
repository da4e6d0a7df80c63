// Custom networks for tests. This is plain JavaScript because other processes import it too.

export function noisyFeatures(x, net) {
  const hidden = net.batchNorm("norm", net.dense("hidden", x, 8)).relu();
  return net.expose("hidden", net.dropout(hidden, 0.25));
}

/** The module form of a whole policy. */
export default function makePolicy({ width = 8 }, { actionSpace }) {
  return (x, net) => {
    const hidden = net.dense("hidden", x, width, { activation: "tanh" });
    return {
      logits: net.dense("logits", hidden, actionSpace.n),
      value: net.dense("value", hidden, 1),
    };
  };
}

export function featuresPolicy(observation, net) {
  const features = noisyFeatures(observation, net);
  return { actor: features, critic: features.tanh() };
}

export function headPolicy(observation, net) {
  return net.dense("out", noisyFeatures(observation, net), net.actionSpace.n ?? 2);
}

/** Any of them in module form. */
export const byName = ({ name }) => ({ noisyFeatures, featuresPolicy, headPolicy })[name];
