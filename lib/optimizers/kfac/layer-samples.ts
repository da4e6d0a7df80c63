import type { LayerUse } from "../../../policies/taps.js";
import { tf } from "../../../compiler/tf.js";

/** Neighbouring windows are much alike, and a moving average sees many batches. */
const MAX_WINDOWS = 2048;

/** What a use of a layer multiplied by its weight: `[samples, inputs]`. */
export function inputSamples({ input, window }: LayerUse): tf.Tensor {
  if (!window) return input.reshape([-1, input.shape.at(-1)!]);
  const { size, stride, padding } = window;
  const [images, height, width, channels] = input.shape;
  const { outHeight, outWidth, padInfo } = tf.backend_util.computeConv2DInfo(
    [images, height, width, channels],
    [size, size, channels, 1],
    stride,
    1,
    padding,
  );
  const picked = spread(images * outHeight * outWidth);
  const pixels = new Int32Array(picked.length * size * size);
  const isInside = new Float32Array(pixels.length);
  let next = 0;
  for (const index of picked) {
    const image = Math.floor(index / (outHeight * outWidth));
    const top = (Math.floor(index / outWidth) % outHeight) * stride - padInfo.top;
    const left = (index % outWidth) * stride - padInfo.left;
    for (let y = top; y < top + size; y++) {
      for (let x = left; x < left + size; x++, next++) {
        if (y < 0 || y >= height || x < 0 || x >= width) continue;
        pixels[next] = (image * height + y) * width + x;
        isInside[next] = 1;
      }
    }
  }
  const gathered = tf.gather(input.reshape([-1, channels]), tf.tensor1d(pixels, "int32"));
  const windows =
    padding === "same" ? gathered.mul(tf.tensor2d(isInside, [pixels.length, 1])) : gathered;
  return windows.reshape([picked.length, -1]);
}

/** All indices below `count`, or `MAX_WINDOWS` of them. */
function spread(count: number): number[] {
  if (count <= MAX_WINDOWS) return Array.from({ length: count }, (_, i) => i);
  // An even stride could meet the same places in every image. The golden ratio fits no period.
  const golden = (Math.sqrt(5) - 1) / 2;
  return Array.from({ length: MAX_WINDOWS }, (_, i) =>
    Math.floor(((i + ((i * golden) % 1)) * count) / MAX_WINDOWS),
  );
}
