import { Batch } from "../../../core/batch.js";
import { BOOLEAN, checkOption } from "../../../core/check-option.js";
import { EnvError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import { checkKnownOptions } from "../../known-options.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

export interface VecCheckNanOptions {
  /** Throw (the default), or else emit a process warning and go on. */
  raiseException?: boolean;
  /** Warn only the first time. Default true. */
  warnOnce?: boolean;
  /** Count infinities too. Default true. */
  checkInf?: boolean;
}

/** The first NaN or infinity in a Batch, with words such as `NaN at element 0 of key "a"`. */
export function findNonFinite(
  { space, columns }: Batch<unknown>,
  checkInf = true,
): { row: number; what: string } | undefined {
  for (const [
    leaf,
    {
      path,
      space: { size, dtype },
    },
  ] of space.leaves.entries()) {
    if (!dtype.startsWith("float")) continue;
    const values = columns[leaf];
    for (let at = 0; at < values.length; at++) {
      if (!isBad(values[at], checkInf)) continue;
      const what = `${values[at]} at element ${at % size}${path && ` of key "${path}"`}`;
      return { row: Math.floor(at / size), what };
    }
  }
  return undefined;
}

/** Reports the first NaN or infinity in an observation or a reward, with its env and its key. */
export class VecCheckNan extends VecEnvWrapper {
  readonly #options: Required<VecCheckNanOptions>;
  #hasWarned = false;

  constructor(venv: VecEnv, options: VecCheckNanOptions = {}) {
    super(venv);
    checkKnownOptions("VecCheckNan", options, ["raiseException", "warnOnce", "checkInf"]);
    const { raiseException = true, warnOnce = true, checkInf = true } = options;
    this.#options = { raiseException, warnOnce, checkInf };
    for (const [name, value] of Object.entries(this.#options)) {
      checkOption("VecCheckNan", name, value, BOOLEAN);
    }
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const observations = await this.venv.reset(options);
    const found = findNonFinite(observations, this.#options.checkInf);
    if (found) this.#report(found.row, `observation has ${found.what}, after reset()`);
    return observations;
  }

  override async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.venv.step(actions);
    const { observations, rewards, infos } = result;
    const { checkInf } = this.#options;
    const cause = (row: number): string =>
      `after the action ${inspect(actions instanceof Batch ? actions.at(row) : actions[row])}`;

    infos.forEach(({ terminalObservation }, row) => {
      if (isBad(rewards[row], checkInf))
        this.#report(row, `reward is ${rewards[row]}, ${cause(row)}`);
      if (terminalObservation === undefined) return;
      const found = findNonFinite(Batch.from(observations.space, [terminalObservation]), checkInf);
      if (found) this.#report(row, `terminal observation has ${found.what}, ${cause(row)}`);
    });
    const found = findNonFinite(observations, checkInf);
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
    if (!(this.#options.warnOnce && this.#hasWarned)) process.emitWarning(message, "VecCheckNan");
    this.#hasWarned = true;
  }
}

function isBad(value: number, checkInf: boolean): boolean {
  return checkInf ? !Number.isFinite(value) : Number.isNaN(value);
}
