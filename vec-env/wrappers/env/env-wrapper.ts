import { OptionError, andThen, inspect } from "../../../core/index.js";
import type { Serializable, Space } from "../../../core/index.js";
import type { Awaitable, Env, Frame, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { isVecEnv } from "../../vec-env.js";
import { packState, unpackState } from "../wrapper-state.js";
import { missingMembers } from "../../stepping/env-results.js";

const OPTIONAL_METHODS = ["actionMask", "render", "close", "getState", "setState"] as const;

/**
 * An env that passes everything on to another; override what should differ. It offers an optional
 * method only if its env does or a subclass defines it, and is sync if its env is.
 */
export class EnvWrapper<Observation = unknown, Action = unknown> implements Env<
  Observation,
  Action
> {
  readonly env: Env;
  observationSpace: Space;
  actionSpace: Space;

  constructor(env: Env) {
    checkWrappable(new.target.name, env);
    this.env = env;
    this.observationSpace = env.observationSpace;
    this.actionSpace = env.actionSpace;
    for (const name of OPTIONAL_METHODS) {
      const isInherited = this[name] === EnvWrapper.prototype[name];
      if (isInherited && typeof env[name] !== "function") this[name] = undefined;
    }
  }

  /** The env under all the wrappers. */
  get unwrapped(): Env {
    return (this.env as Partial<EnvWrapper>).unwrapped ?? this.env;
  }

  reset(options?: ResetOptions): Awaitable<ResetResult<Observation>> {
    return this.env.reset(options) as Awaitable<ResetResult<Observation>>;
  }

  step(action: Action): Awaitable<StepResult<Observation>> {
    return this.env.step(action) as Awaitable<StepResult<Observation>>;
  }

  actionMask?(): ArrayLike<number | boolean> {
    return this.env.actionMask!();
  }

  render?(): Awaitable<Frame | void> {
    return this.env.render!();
  }

  close?(): Awaitable<void> {
    return this.env.close!();
  }

  getState?(): Awaitable<Serializable> {
    const inner = this.env.getState!() as Awaitable<Serializable>;
    if (!this.getOwnState) return inner;
    return andThen(inner, (state) => packState(this, this.getOwnState!(), state));
  }

  setState?(state: Serializable): Awaitable<void> {
    if (!this.setOwnState) return this.env.setState!(state);
    const { own, inner } = unpackState(this, state);
    return andThen(this.env.setState!(inner), () => this.setOwnState!(own));
  }

  /** Define this and `setOwnState` if the wrapper must remember something for an exact resume. */
  protected getOwnState?(): Serializable;

  protected setOwnState?(state: Serializable): void;
}

function checkWrappable(owner: string, env: Env): void {
  if (isVecEnv(env)) {
    throw new OptionError(
      `${owner} wraps a single env but was given a VecEnv. ` +
        `Pass it to makeVecEnv in the option "wrappers".`,
    );
  }
  if (missingMembers(env).some((name) => name !== "reset()")) {
    throw new OptionError(
      `${owner} was given ${inspect(env)} but needs an env: an object with observationSpace, ` +
        `actionSpace, reset() and step().`,
    );
  }
}
