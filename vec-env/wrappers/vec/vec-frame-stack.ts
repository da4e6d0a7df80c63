import { Batch, type Serializable, type SpaceValue } from "../../../core/index.js";
import { FrameHistory, type SavedHistory } from "../../../core/transforms/frame-history.js";
import { FrameStack, type ChannelsOrder } from "../../../core/transforms/frame-stack.js";
import { checkKnownOptions } from "../../../core/options/index.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper, stoodStill } from "./vec-env-wrapper.js";
import { rowsWhere } from "../../../core/copy-arrays.js";

/** The options of `VecFrameStack`. */
export interface VecFrameStackOptions {
  /** Defaults to `"last"`, since images are `[height, width, channels]`. */
  channelsOrder?: ChannelsOrder;
}

/** The frames that came in, and the same frames before a VecNormalize, if they came from one. */
interface Histories {
  given: FrameHistory;
  raw: FrameHistory | undefined;
}

/**
 * Joins each env's last `nStack` observations along the channel axis, oldest first. Frames from
 * before the start of the episode are zeros. A model trained under it remembers that.
 */
export class VecFrameStack extends VecEnvWrapper {
  stack: FrameStack;
  #histories: Histories | undefined;

  constructor(venv: VecEnv, nStack: number, options: VecFrameStackOptions | "first" | "last" = {}) {
    super(venv);
    const given = typeof options === "string" ? { channelsOrder: options } : options;
    checkKnownOptions("VecFrameStack", given, ["channelsOrder"]);
    this.stack = new FrameStack(venv.observationSpace, nStack, given.channelsOrder);
    this.observationSpace = this.stack.stackedSpace;
  }

  get nStack(): number {
    return this.stack.nStack;
  }

  /** Follows the env beneath, whose observations have changed their type. */
  refit(): void {
    this.stack = new FrameStack(this.venv.observationSpace, this.nStack, this.stack.channelsOrder);
    this.observationSpace = this.stack.stackedSpace;
    this.#histories = undefined;
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const frames = await this.venv.reset(options);
    if (frames.acting) this.#histories = undefined;
    const rows = Array.from({ length: this.numEnvs }, (_, row) => row);
    const chosen = new Set(options?.indices ?? rows);
    const starts = rows.map((row) => chosen.has(row));
    return advance(
      this.#historiesFor(frames),
      frames,
      starts,
      rows.filter((row) => !starts[row]),
    );
  }

  override step(actions: VecActions): Promise<VecStepResult> {
    return this.venv.step(actions).then(this.#afterStep);
  }

  protected override getOwnState(): Serializable {
    return { given: this.#histories?.given.save(), raw: this.#histories?.raw?.save() };
  }

  protected override setOwnState(state: Serializable, frames: Batch): Batch {
    const saved = state as Partial<Record<keyof Histories, SavedHistory>> | undefined;
    this.#histories = undefined;
    const histories = this.#historiesFor(frames);
    if (saved?.given) {
      histories.given.restore(saved.given);
      histories.raw?.restore(saved.raw);
    }
    return observe(histories, frames);
  }

  readonly #afterStep = (result: VecStepResult): VecStepResult => {
    const { observations: frames, dones, infos } = result;
    const histories = this.#historiesFor(frames);
    const still = frames.acting ? rowsWhere(frames.acting, 0) : [];
    for (let row = 0; row < dones.length; row++) {
      if (!dones[row]) continue;
      if (!this.autoReset && stoodStill(result, row)) still.push(row);
      const terminal = infos[row].terminalObservation;
      if (terminal !== undefined)
        infos[row].terminalObservation = this.#stackLast(histories, row, terminal);
    }
    const starts = frames.acting ? frames.episodeStarts : this.autoReset ? dones : undefined;
    result.observations = advance(histories, frames, starts, still);
    return result;
  };

  #stackLast({ given, raw }: Histories, row: number, terminal: SpaceValue): SpaceValue {
    const frame = Batch.from(this.stack.frameSpace, [terminal]);
    return advance({ given: given.fork(row), raw: raw?.fork(row) }, frame, undefined, []).at(0);
  }

  #historiesFor(frames: Batch): Histories {
    if (this.#histories) return this.#histories;
    const { stack, numEnvs } = this;
    const rawSpace = frames.origin?.raw?.space;
    return (this.#histories = {
      given: new FrameHistory(stack, numEnvs),
      raw:
        rawSpace &&
        new FrameHistory(new FrameStack(rawSpace, stack.nStack, stack.channelsOrder), numEnvs),
    });
  }
}

function advance(
  histories: Histories,
  frames: Batch,
  starts: readonly boolean[] | undefined,
  still: readonly number[],
): Batch {
  histories.given.push(frames, starts, still);
  histories.raw?.push(frames.origin?.raw ?? frames, starts, still);
  return observe(histories, frames);
}

function observe({ given, raw }: Histories, frames: Batch): Batch {
  const out = given.snapshot().standFor(frames);
  out.origin = {
    frames: frames.origin?.frames ?? frames,
    raw: raw?.snapshot(),
    depths: given.depths.slice(),
    countedBy: frames.origin?.countedBy,
    answer: frames.origin?.answer,
  };
  return out;
}
