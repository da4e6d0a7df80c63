import { Random, tf, type NetworkFunction } from "steady-rl";

const CODE_SIZE = 8;
const NOISE = 0.5;

/** A trained encoder as plain data, which can be sent to workers. */
export type Encoder = { kernel: number[][]; bias: number[] };

/** Learns to restore rows from noisy copies, through a narrow code. */
export async function trainAutoencoder(
  rows: number[][],
  epochs: number,
): Promise<{ encoder: Encoder; loss: number }> {
  const size = rows[0].length;
  const start = (seed: number) => ({ kernelInitializer: tf.initializers.glorotUniform({ seed }) });
  const encode = tf.layers.dense({
    inputShape: [size],
    units: CODE_SIZE,
    activation: "tanh",
    ...start(1),
  });
  const network = tf.sequential({
    layers: [encode, tf.layers.dense({ units: size, ...start(2) })],
  });
  network.compile({ optimizer: tf.train.adam(0.01), loss: "meanSquaredError" });

  const random = new Random(0);
  let loss = Infinity;
  for (let epoch = 0; epoch < epochs; epoch++) {
    random.shuffle(rows);
    const clean = tf.tensor2d(rows);
    const noisy = tf.tensor2d(
      rows.map((row) => row.map((value) => value + NOISE * random.normal())),
    );
    const { history } = await network.fit(noisy, clean, {
      batchSize: 128,
      shuffle: false,
      verbose: 0,
    });
    loss = history.loss[0] as number;
    tf.dispose([clean, noisy]);
  }
  const [kernel, bias] = encode.getWeights().map((weight) => weight.arraySync());
  return { encoder: { kernel, bias } as Encoder, loss };
}

/** The extractor: the market's code beside the account's state. Constants are not trained. */
export default function codeAndAccount({ kernel, bias }: Encoder): NetworkFunction {
  return (observation) => {
    const [market, account] = tf.split(observation, [kernel.length, -1], 1);
    const code = market.matMul(tf.tensor2d(kernel)).add(tf.tensor1d(bias)).tanh();
    return tf.concat([code, account], 1);
  };
}
