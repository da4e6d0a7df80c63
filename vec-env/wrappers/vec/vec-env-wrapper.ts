import { OptionError, UsageError, inspect } from "../../../core/index.js";
import type { Batch, Serializable, Space } from "../../../core/index.js";
import type { Frame, Info } from "../../env.js";
import { completeVecEnv } from "../../own-vec-env.js";
import { SplitStep } from "../../stepping/split-step.js";
import { isVecEnv } from "../../vec-env.js";
import type {
  OwnVecEnv,
  VecActions,
  VecEnv,
  VecResetOptions,
  VecStepResult,
} from "../../vec-env.js";
import { packState, unpackState } from "../wrapper-state.js";

/**
 * A VecEnv that passes everything on to another; override `reset` and `step` as needed.
 * `stepAsync` and `stepWait` go through `step`.
 */
export class VecEnvWrapper implements VecEnv {
  readonly venv: VecEnv;
  readonly numEnvs: number;
  readonly autoReset: boolean;
  readonly envId: string | undefined;
  observationSpace: Space;
  actionSpace: Space;
  readonly #splitStep = new SplitStep();

  constructor(given: OwnVecEnv) {
    const { name } = new.target;
    if (!isVecEnv(given)) {
      throw new OptionError(
        `${name} was given ${inspect(given)} but needs a VecEnv, ` +
          `such as the result of await makeVecEnv(…) or new DummyVecEnv([() => env]).`,
      );
    }
    const base = VecEnvWrapper.prototype;
    if (this.stepAsync !== base.stepAsync || this.stepWait !== base.stepWait) {
      throw new UsageError(
        `${name} overrides stepAsync() or stepWait(), which models and other wrappers do not call. ` +
          `Override step() instead.`,
      );
    }
    const venv = (this.venv = completeVecEnv(given));
    this.numEnvs = venv.numEnvs;
    this.autoReset = venv.autoReset;
    this.envId = venv.envId;
    this.observationSpace = venv.observationSpace;
    this.actionSpace = venv.actionSpace;
  }

  get revision(): number {
    return this.venv.revision;
  }

  get provenance(): VecEnv["provenance"] {
    return this.venv.provenance;
  }

  get isSeeded(): boolean {
    return this.venv.isSeeded;
  }

  get resetInfos(): Info[] {
    return this.venv.resetInfos;
  }

  /** The VecEnv under all the wrappers. */
  get unwrapped(): VecEnv {
    return (this.venv as Partial<VecEnvWrapper>).unwrapped ?? this.venv;
  }

  reset(options?: VecResetOptions): Promise<Batch> {
    return this.venv.reset(options);
  }

  step(actions: VecActions): Promise<VecStepResult> {
    return this.venv.step(actions);
  }

  stepAsync(actions: VecActions): void {
    this.#splitStep.start(() => this.step(actions));
  }

  stepWait(): Promise<VecStepResult> {
    return this.#splitStep.finish();
  }

  seed(seed: number): void {
    this.venv.seed(seed);
  }

  envMethod<Value = unknown>(
    name: string,
    args?: readonly unknown[],
    indices?: readonly number[],
  ): Promise<Value[]> {
    return this.venv.envMethod(name, args, indices);
  }

  getAttr<Value = unknown>(name: string, indices?: readonly number[]): Promise<Value[]> {
    return this.venv.getAttr(name, indices);
  }

  setAttr(name: string, value: unknown, indices?: readonly number[]): Promise<void> {
    return this.venv.setAttr(name, value, indices);
  }

  render(): Promise<Frame | undefined> {
    return this.venv.render();
  }

  async getState(): Promise<Serializable> {
    const inner = await this.venv.getState();
    return inner !== undefined && this.getOwnState
      ? packState(this, this.getOwnState(), inner)
      : inner;
  }

  async setState(state: Serializable): Promise<Batch> {
    if (!this.setOwnState) return this.venv.setState(state);
    const { own, inner } = unpackState(this, state);
    return this.setOwnState(own, await this.venv.setState(inner));
  }

  close(): Promise<void> {
    return this.venv.close();
  }

  /** Define this and `setOwnState` if the wrapper must remember something for an exact resume. */
  protected getOwnState?(): Serializable;

  /** Also turns the restored observations of `venv` into the wrapper's own. */
  protected setOwnState?(state: Serializable, observations: Batch): Batch;
}

/** Without `autoReset`, whether an env had already finished before this step, and so stood still. */
export function stoodStill({ dones, infos }: VecStepResult, index: number): boolean {
  return dones[index] && infos[index].terminalObservation === undefined;
}
