import { FormatError, sizeOf } from "../../../core/index.js";
import { copyOut } from "../../../host/python/strided.js";
import { entriesOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";

/**
 * The root mean square of each of the `count` inputs that an off-policy MLP trained on, if its
 * optimizer shows that. A weight's gradient is its bias's times its input, and Adam keeps both squared.
 */
export async function inputSizes(archive: Sb3Archive, count: number): Promise<number[]> {
  try {
    const file =
      (await archive.torchFile("actor.optimizer")) ?? (await archive.torchFile("policy.optimizer"));
    if (!file) return [];
    const states = entriesOf(entriesOf(file.root).get("state"));
    // With gSDE, the actor's deviations come before its first layer.
    const first = archive.get("use_sde") === true ? 1 : 0;
    const [weight, bias] = [first, first + 1].map((i) =>
      file.tensor(entriesOf(states.get(i)).get("exp_avg_sq")),
    );
    const units = sizeOf(bias.shape);
    if (weight.shape.join() !== `${units},${count}`) return [];
    const squares = new Float64Array(count);
    copyOut(weight, new Float32Array(units * count)).forEach((x, at) => (squares[at % count] += x));
    const biasSquares = copyOut(bias, new Float32Array(units)).reduce((sum, x) => sum + x, 0);
    return Array.from(squares, (square) => Math.sqrt(square / biasSquares));
  } catch (error) {
    if (error instanceof FormatError) return [];
    throw error;
  }
}
