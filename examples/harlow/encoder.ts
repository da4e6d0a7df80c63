import { tf, type NetworkFunction } from "steady-rl";

export interface EncoderOptions {
  filters: number;
  /** 0 is a plain convolutional encoder. */
  residualBlocks: number;
}

/** Describes each half of the screen with the same filters, and adds the last action and reward. */
export default function encoder({ filters, residualBlocks }: EncoderOptions): NetworkFunction {
  return ({ observation, lastAction, lastReward }, net) => {
    const layer = { filters, gain: Math.SQRT2, activation: "relu" } as const;
    let maps = net.conv2d("patches", observation, { ...layer, size: 4, stride: 4 });
    for (let i = 0; i < residualBlocks; i++) {
      const hidden = net.conv2d(`blocks.${i}.hidden`, maps, { ...layer, size: 3, padding: "same" });
      maps = maps.add(net.conv2d(`blocks.${i}.change`, hidden, { filters, size: 1 }));
    }
    const objects = net.conv2d("objects", maps, { filters, size: 2, stride: 2, gain: Math.SQRT2 });
    const code = net.layerNorm("code", objects.reshape([-1, 2 * filters]));
    return tf.concat([code, lastAction, lastReward], 1);
  };
}
