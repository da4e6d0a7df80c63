import { Batch, EnvError, LARGEST_FLOAT32, findNonFinite, inspect } from "../../../core/index.js";
import { BOOLEAN, checkOptions, noEffect } from "../../../core/options/index.js";
import { emitWarning } from "../../../host/platform.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

/** The options of `VecCheckNan`. */
export interface VecCheckNanOptions {
  /** Throw (the default), or else emit a process warning and go on. */
  raiseException?: boolean;
  /** Warn only the first time. Default true. */
  warnOnce?: boolean;
  /** Count infinities too, and numbers beyond float32. Default true. */
  checkInf?: boolean;
}

const RULES = { raiseException: BOOLEAN, warnOnce: BOOLEAN, checkInf: BOOLEAN };

/** Reports the first NaN or infinity in an observation or a reward, with its env and its key. */
export class VecCheckNan extends VecEnvWrapper {
  readonly #options: Required<VecCheckNanOptions>;
  /** The largest size that passes. */
  readonly #limit: number;
  #hasWarned = false;

  constructor(venv: VecEnv, options: VecCheckNanOptions = {}) {
    super(venv);
    checkOptions("VecCheckNan", options, RULES);
    const { raiseException = true, warnOnce = true, checkInf = true } = options;
    if (raiseException && !warnOnce) {
      throw noEffect("VecCheckNan", "warnOnce", false, "raiseException: false");
    }
    this.#options = { raiseException, warnOnce, checkInf };
    this.#limit = checkInf ? LARGEST_FLOAT32 : Infinity;
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const observations = await this.venv.reset(options);
    const found = findNonFinite(observations, this.#limit);
    if (found) this.#report(found.row, `observation has ${found.what}, after reset()`);
    return observations;
  }

  override async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.venv.step(actions);
    const { observations, rewards, infos } = result;
    const limit = this.#limit;
    const cause = (row: number): string =>
      `after the action ${inspect(actions instanceof Batch ? actions.at(row) : actions[row])}`;

    infos.forEach(({ terminalObservation }, row) => {
      if (!(Math.abs(rewards[row]) <= limit))
        this.#report(row, `reward is ${rewards[row]}, ${cause(row)}`);
      if (terminalObservation === undefined) return;
      const found = findNonFinite(Batch.from(observations.space, [terminalObservation]), limit);
      if (found) this.#report(row, `terminal observation has ${found.what}, ${cause(row)}`);
    });
    const found = findNonFinite(observations, limit);
    if (found) {
      const when = observations.episodeStarts?.[found.row]
        ? "after it reset itself"
        : cause(found.row);
      this.#report(found.row, `observation has ${found.what}, ${when}`);
    }
    return result;
  }

  #report(envIndex: number, finding: string): void {
    const message = `Env ${envIndex}'s ${finding}. Look for a division by zero, or the log or root of a negative number.`;
    if (this.#options.raiseException) throw new EnvError(message, { envIndex });
    if (!(this.#options.warnOnce && this.#hasWarned)) emitWarning(message, "VecCheckNan");
    this.#hasWarned = true;
  }
}
