import { Batch, OptionError, inspect, isFloat, messageOf } from "../../../core/index.js";
import { writeEnvActions } from "../../../core/acting/env-actions.js";
import { writeMask } from "../../../vec-env/stepping/env-results.js";
import type { VecEnv, VecInfo, VecStepResult } from "../../../vec-env/vec-env.js";
import { VecEnvWrapper } from "../../../vec-env/wrappers/vec/vec-env-wrapper.js";
import { actionChoices } from "../messages/action-choices.js";
import type { Transform } from "./transforms.js";

/**
 * Shows each env again through each transform, in rows after the real ones. To all that is above it
 * a copy is one more env, so it gets its own frame stack, recurrent state and values.
 */
export class VecCopies extends VecEnvWrapper {
  override readonly numEnvs: number;
  readonly #transforms: readonly Transform[];
  readonly #choices: readonly number[];
  readonly #maskedChoices: number[];
  readonly #realActions: Batch;
  readonly #action: Batch;
  #masks: Uint8Array | undefined;

  constructor(venv: VecEnv, transforms: readonly Transform[]) {
    super(venv);
    this.numEnvs = venv.numEnvs * (1 + transforms.length);
    this.#transforms = transforms;
    this.#choices = actionChoices(this.actionSpace);
    this.#maskedChoices = this.#choices.filter((options) => options > 0);
    this.#realActions = new Batch(this.actionSpace, venv.numEnvs);
    this.#action = new Batch(this.actionSpace, 1);
  }

  override async reset(): Promise<Batch> {
    return this.#withCopies(await this.venv.reset());
  }

  /** Only the real envs' actions are played. */
  override async step(actions: Batch): Promise<VecStepResult> {
    const count = this.venv.numEnvs;
    for (let env = 0; env < count; env++) this.#realActions.copyRow(env, actions, env);
    const result = await this.venv.step(this.#realActions);
    const rows = Array.from({ length: this.numEnvs }, (_, row) => row);
    const repeat = <Item>(list: ArrayLike<Item>): Item[] => rows.map((row) => list[row % count]);
    return {
      observations: this.#withCopies(result.observations),
      rewards: Float64Array.from(repeat(result.rewards)),
      dones: repeat(result.dones),
      terminated: repeat(result.terminated),
      truncated: repeat(result.truncated),
      infos: repeat(result.infos).map((info, row) => (row < count ? info : this.#info(info, row))),
    };
  }

  /** Replaces what the policy chose for each copy by its env's choice, transformed, and as likely. */
  copyChoices(actions: Float32Array, logProbs: Float32Array): void {
    const size = this.#choices.length;
    for (let row = this.venv.numEnvs; row < this.numEnvs; row++) {
      const env = row % this.venv.numEnvs;
      const given = this.#readAction(actions.subarray(env * size, (env + 1) * size));
      const out = actions.subarray(row * size, (row + 1) * size);
      this.#blame("action", () => {
        const action = this.#transformOf(row).action(given as never);
        this.#writeAction(action, out);
        if (this.#isAllowed(out, row)) return;
        throw new Error(`It gave ${inspect(action)}, which its own actionMask() forbids.`);
      });
      logProbs[row] = logProbs[env];
    }
  }

  #withCopies(real: Batch): Batch {
    const all = new Batch(real.space, this.numEnvs);
    const { actionMasks, episodeStarts, size } = real;
    const maskSize = (actionMasks?.length ?? 0) / size;
    real.columns.forEach((column, leaf) => all.columns[leaf].set(column));
    all.episodeStarts = Array.from({ length: all.size }, (_, row) => episodeStarts![row % size]);
    this.#masks = all.actionMasks = actionMasks && new Uint8Array(all.size * maskSize);
    if (actionMasks) all.actionMasks!.set(actionMasks);
    for (let row = size; row < all.size; row++) {
      const env = row % size;
      this.#blame("observation", () => {
        all.set(row, this.#transformOf(row).observation(real.at(env)));
      });
      const mask = actionMasks?.subarray(env * maskSize, (env + 1) * maskSize);
      if (mask) all.actionMasks!.set(this.#mask(mask, row), row * maskSize);
    }
    return all;
  }

  #info({ terminalObservation: last, terminalActionMask: mask }: VecInfo, row: number): VecInfo {
    if (last === undefined) return {};
    const terminalObservation = this.#blame("observation", () => {
      const copy = this.#transformOf(row).observation(structuredClone(last));
      return Batch.from(this.observationSpace, [copy]).at(0);
    });
    return { terminalObservation, terminalActionMask: mask && this.#mask(mask, row) };
  }

  #mask(mask: Uint8Array, row: number): Uint8Array {
    const out = new Uint8Array(mask.length);
    this.#blame("actionMask", () => {
      writeMask(this.#transformOf(row).actionMask!(mask.slice()), this.#maskedChoices, out);
    });
    return out;
  }

  /** Continuous parts stay unclipped, since their likelihood is that of the sample. */
  #readAction(floats: Float32Array): unknown {
    const { columns } = this.#action;
    writeEnvActions(floats, 1, this.#action, 0);
    let at = 0;
    this.actionSpace.leaves.forEach(({ space: { dtype, size } }, leaf) => {
      if (isFloat(dtype)) columns[leaf].set(floats.subarray(at, at + size));
      at += size;
    });
    return this.#action.at(0);
  }

  #writeAction(action: unknown, floats: Float32Array): void {
    this.#action.set(0, action);
    let at = 0;
    this.actionSpace.leaves.forEach(({ space }, leaf) => {
      const start = space.type === "Discrete" ? space.start : 0;
      for (const value of this.#action.columns[leaf]) floats[at++] = value - start;
    });
  }

  #isAllowed(floats: Float32Array, row: number): boolean {
    const masks = this.#masks;
    if (!masks) return true;
    let at = (row * masks.length) / this.numEnvs;
    return this.#choices.every((options, part) => {
      const isAllowed = options === 0 || masks[at + floats[part]] === 1;
      at += options;
      return isAllowed;
    });
  }

  #transformOf(row: number): Transform {
    return this.#transforms[Math.floor(row / this.venv.numEnvs) - 1];
  }

  #blame<Result>(method: string, call: () => Result): Result {
    try {
      return call();
    } catch (cause) {
      throw new OptionError(`augment's ${method}() failed. ${messageOf(cause)}`, { cause });
    }
  }
}
