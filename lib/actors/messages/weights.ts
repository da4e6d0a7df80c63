import { allFinite } from "../../training/divergence.js";
import { MessageError } from "../transport.js";
import { Packing } from "./packing.js";

/** All that changes in an actor's policy as the learner trains. */
export interface Weights {
  /** One number, which grows with each update. */
  readonly version: Float64Array;
  /** See `FlatStatistics`. */
  readonly statistics: Float64Array;
  readonly parameters: Float32Array;
}

export class WeightsFormat extends Packing<Weights> {
  constructor(nParameters: number, nStatistics: number) {
    super((take) => ({
      version: take("float64", 1),
      statistics: take("float64", nStatistics),
      parameters: take("float32", nParameters),
    }));
  }

  /** `open`, for bytes that may be anything. */
  decode(bytes: Uint8Array): Weights {
    const weights = bytes.length === this.byteLength && this.open(bytes);
    if (weights && Number.isSafeInteger(weights.version[0]) && allFinite(weights.parameters)) {
      return weights;
    }
    throw new MessageError(
      `A message of ${bytes.length} bytes does not hold this run's weights, which are ` +
        `${this.byteLength} bytes of finite numbers.`,
    );
  }
}
