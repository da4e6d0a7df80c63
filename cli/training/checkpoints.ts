import { byteSize } from "../../core/arrays.js";
import { BaseCallback, CheckpointCallback, type TrainingEvent } from "../../callbacks/index.js";
import type { BaseModel } from "../../lib/index.js";
import type { RunFolder } from "./run-folder.js";
import type { Settings } from "./settings.js";

export const CHECKPOINT_PREFIX = "model";
/** Of the checkpoints that leave out the replay buffer. */
export const WEIGHTS_PREFIX = "weights";

const POLL_MS = 1000;
const LEAST_WAIT_MS = 10_000;
/** Each of the two kinds waits this many times its cost, so both together take under 1%. */
const WAIT_PER_COST = 250;
/** Where whole checkpoints must be further apart than this, the weights are saved in between. */
const LONGEST_WAIT_MS = 120_000;
/** A slow disk's pace, to foresee the cost of a buffer that has grown since it was last saved. */
const BYTES_PER_MS = 200_000;

/** The callback that saves a run's checkpoints: every `saveFreq` timesteps, or else by the clock. */
export function checkpointsOf(
  model: BaseModel,
  { saveFreq, keepLast }: Settings,
  folder: RunFolder,
): BaseCallback {
  const every = { saveFreq: saveFreq ?? 1, savePath: folder.file("checkpoints") };
  const whole = new CheckpointCallback({ ...every, namePrefix: CHECKPOINT_PREFIX, keepLast });
  if (saveFreq !== null) return whole;
  const small = { namePrefix: WEIGHTS_PREFIX, keepLast: 1, saveReplayBuffer: false };
  const weights = new CheckpointCallback({ ...every, ...small });
  return new TimedCheckpoints(whole, weights, () => bufferBytes(model));
}

/** About as much as the observations in a model's replay buffer take. */
function bufferBytes({ options, numTimesteps, playing }: BaseModel): number {
  const { bufferSize = 0 } = options as { bufferSize?: number };
  const { leaves } = playing.preprocessing().rawSpace;
  const frameBytes = leaves.reduce((bytes, { space }) => bytes + byteSize(space), 0);
  return frameBytes * Math.min(bufferSize, numTimesteps);
}

/** Saves one kind of checkpoint on demand, and times each save. */
class Saver {
  savedAt = performance.now();
  costMs = 0;
  count = 0;

  constructor(readonly callback: CheckpointCallback) {}

  async save(event: TrainingEvent): Promise<void> {
    const start = performance.now();
    await this.callback.onStep(event);
    this.savedAt = performance.now();
    this.count++;
    this.costMs = this.savedAt - start;
  }
}

/** Saves as often as it can in under 1% of the time. */
class TimedCheckpoints extends BaseCallback {
  override readonly runsLast = true;
  readonly #whole: Saver;
  readonly #weights: Saver;
  readonly #bufferBytes: () => number;
  #clock: NodeJS.Timeout | undefined;
  #isNewRun = false;
  #due: Saver | undefined;

  constructor(whole: CheckpointCallback, weights: CheckpointCallback, bufferBytes: () => number) {
    super();
    [this.#whole, this.#weights] = [new Saver(whole), new Saver(weights)];
    this.#bufferBytes = bufferBytes;
  }

  override async onTrainingStart(event: TrainingEvent): Promise<void> {
    this.#isNewRun = event.numTimesteps === 0;
    await this.#whole.callback.onTrainingStart(event);
    await this.#weights.callback.onTrainingStart(event);
    // A timer, since reading the clock costs as much as a small step.
    this.#clock = setInterval(() => (this.#due = this.#choose()), POLL_MS).unref();
  }

  override onStep(event: TrainingEvent): Promise<void> | undefined {
    return this.#due?.save(event).finally(() => (this.#due = undefined));
  }

  override onTrainingEnd(): void {
    clearInterval(this.#clock);
    for (const { callback } of [this.#whole, this.#weights]) callback.onTrainingEnd();
  }

  #choose(): Saver | undefined {
    const [whole, weights, now] = [this.#whole, this.#weights, performance.now()];
    const bufferMs = this.#bufferBytes() / BYTES_PER_MS;
    const wholeWait = waitAfter(Math.max(whole.costMs, bufferMs));
    if (now - whole.savedAt >= wholeWait) return whole;
    const sinceAny = now - Math.max(whole.savedAt, weights.savedAt);
    // While a buffer fills fast, `wholeWait` keeps growing, and a new run would have no checkpoint at all.
    const hasNone = this.#isNewRun && whole.count === 0;
    const isTooRare = bufferMs > 0 && (hasNone || wholeWait > LONGEST_WAIT_MS);
    return isTooRare && sinceAny >= waitAfter(weights.costMs) ? weights : undefined;
  }
}

function waitAfter(costMs: number): number {
  return Math.max(LEAST_WAIT_MS, WAIT_PER_COST * costMs);
}
