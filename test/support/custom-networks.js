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
