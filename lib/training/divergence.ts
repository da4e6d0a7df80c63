import { EnvError, TrainingError, type TypedArray } from "../../core/index.js";

/** Inputs beyond this are far outside what any network is tuned for. */
const SUSPICIOUS = 1e6;

/** The data that a failed computation read. */
export interface Evidence {
  rewards: TypedArray;
  observations: readonly TypedArray[];
}

/** The error for `what` having turned NaN or infinite, with the likeliest cause. */
export function divergenceError(what: string, { rewards, observations }: Evidence): TrainingError {
  const largestReward = largest(rewards);
  const largestObservation = observations.reduce((most, leaf) => Math.max(most, largest(leaf)), 0);
  const tooLarge = (inputs: string, size: number): string =>
    `${inputs} as large as ${size.toExponential(1)}. Scale them in the env, or give the ` +
    `model normalize: true. If they were a mistake and the model has a replayBuffer, clear() that too`;

  let cause = "too high a learning rate. Lower learningRate, and go on from an earlier checkpoint";
  if (largestObservation > SUSPICIOUS) cause = tooLarge("observations", largestObservation);
  if (largestReward > Math.max(SUSPICIOUS, largestObservation)) {
    cause = tooLarge("rewards", largestReward);
  }
  return new TrainingError(
    `Training stopped because ${what} turned NaN or infinite. The likely cause is ${cause}. ` +
      `The model keeps the weights of its last complete update.`,
  );
}

/** The error for an observation in which `findNonFinite` found `what`. */
export function observationError(envIndex: number, what: string, isFinal = false): EnvError {
  return new EnvError(
    `Env ${envIndex} ${isFinal ? "ended an episode on" : "gave"} an observation with ${what}, but a ` +
      `policy needs finite numbers. Training stopped before learning from it.`,
    { envIndex },
  );
}

export function allFinite(values: Float32Array | Float64Array): boolean {
  // Finite float32 values cannot overflow a double, and separate sums do not wait for each other.
  let a = 0;
  let b = 0;
  let c = 0;
  let d = 0;
  const { length } = values;
  let i = 0;
  for (; i + 3 < length; i += 4) {
    a += values[i];
    b += values[i + 1];
    c += values[i + 2];
    d += values[i + 3];
  }
  for (; i < length; i++) a += values[i];
  return Number.isFinite(a + b + c + d);
}

function largest(values: TypedArray): number {
  let most = 0;
  for (let i = 0; i < values.length; i++)
    if (Math.abs(values[i]) > most) most = Math.abs(values[i]);
  return most;
}
