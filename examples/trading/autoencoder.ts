import { Random, tf } from "steady-rl";

const CODE_SIZE = 8;
const NOISE = 0.5;

/** Learns to restore rows from noisy copies through a narrow code, and gives the encoder, frozen. */
export async function trainAutoencoder(
  rows: number[][],
  epochs: number,
): Promise<{ encoder: tf.LayersModel; loss: number }> {
  const layer = (inputs: number, units: number, activation: "tanh" | "linear"): tf.layers.Layer => {
    const kernelInitializer = tf.initializers.glorotUniform({ seed: units });
    return tf.layers.dense({ inputShape: [inputs], units, activation, kernelInitializer });
  };
  const size = rows[0].length;
  const encoder = tf.sequential({ layers: [layer(size, CODE_SIZE, "tanh")] });
  const whole = tf.sequential({ layers: [encoder, layer(CODE_SIZE, size, "linear")] });
  whole.compile({ optimizer: tf.train.adam(0.01), loss: "meanSquaredError" });

  const random = new Random(0);
  let loss = Infinity;
  for (let epoch = 0; epoch < epochs; epoch++) {
    random.shuffle(rows);
    const clean = tf.tensor2d(rows);
    const noisy = tf.tensor2d(rows.map((row) => row.map((x) => x + NOISE * random.normal())));
    const { history } = await whole.fit(noisy, clean, {
      batchSize: 128,
      shuffle: false,
      verbose: 0,
    });
    loss = history.loss[0] as number;
    tf.dispose([clean, noisy]);
  }
  encoder.trainable = false;
  return { encoder, loss };
}
