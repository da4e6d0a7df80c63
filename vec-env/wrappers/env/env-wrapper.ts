import { EnvError, OptionError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import type { Serializable } from "../../../core/serializable.js";
import { isSpace } from "../../../core/spaces/index.js";
import type { Space } from "../../../core/spaces/index.js";
import { andThen } from "../../and-then.js";
import type { Awaitable, Env, Frame, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { isVecEnv } from "../../vec-env.js";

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
      if (!env[name] && this[name] === EnvWrapper.prototype[name]) this[name] = undefined;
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
    const wrapper = this.getOwnState();
    return andThen(this.env.getState!(), (env) => ({ env, wrapper }));
  }

  setState?(state: Serializable): Awaitable<void> {
    if (typeof state !== "object" || state === null || !("env" in state)) {
      throw new EnvError(
        `${this.constructor.name} was given the state ${inspect(state)}, which its getState() ` +
          `did not return. Use the same wrappers as when the state was saved.`,
      );
    }
    return andThen(this.env.setState!(state.env), () => this.setOwnState(state.wrapper));
  }

  /** What the wrapper itself must remember for an exact resume. */
  protected getOwnState(): Serializable {
    return undefined;
  }

  /** Restores what `getOwnState` returned. */
  protected setOwnState(state: Serializable): void {
    void state;
  }
}

function checkWrappable(owner: string, env: Env): void {
  if (isVecEnv(env)) {
    throw new OptionError(
      `${owner} wraps a single env but was given a VecEnv. ` +
        `Pass it to makeVecEnv in the option "wrappers".`,
    );
  }
  if (
    typeof env?.step !== "function" ||
    !isSpace(env.observationSpace) ||
    !isSpace(env.actionSpace)
  ) {
    throw new OptionError(
      `${owner} was given ${inspect(env)} but needs an env: an object with observationSpace, ` +
        `actionSpace, reset() and step().`,
    );
  }
}
