import { OptionError, inspect, isThenable } from "../../core/index.js";
import type { Serializable, SpaceValue } from "../../core/index.js";
import type {
  Awaitable,
  Env,
  EnvSource,
  Frame,
  ModuleSource,
  ResetOptions,
  ResetResult,
  StepResult,
} from "../env.js";
import type { ContinuousAction } from "../envs/classic-env.js";
import { BUILT_IN_ENVS, BUILT_IN_GAMES } from "../envs/index.js";
import { checkKnownOptions, nearestName } from "../../core/options/index.js";
import {
  callExportSync,
  cloneOptions,
  isModuleSource,
  resolveModuleSource,
} from "./module-source.js";
import { noteOptions } from "../stepping/env-kind.js";
import { TimeLimit } from "../wrappers/env/time-limit.js";
import type { BoardGame } from "../envs/board-game.js";
import { isMultiAgentEnv } from "../multi-agent/multi-agent-env.js";
import { manyAgents } from "../stepping/env-results.js";

export { BUILT_IN_ENVS };

/** The options of `makeEnv`. */
export interface MakeEnvOptions {
  /** Replaces a built-in env's time limit (`Infinity` removes it), or gives another env one. */
  maxEpisodeSteps?: number;
  /** The rest go to the env. */
  [option: string]: unknown;
}

/** A built-in env: it is synchronous, draws itself and can be saved. */
export interface BuiltInEnv<Action> extends Env<Float32Array, Action> {
  reset(options?: ResetOptions): ResetResult<Float32Array>;
  /** It checks its action, so it takes whatever a model gives. */
  step(action: Action | SpaceValue): StepResult<Float32Array>;
  render(): Frame;
  close(): void;
  getState(): Serializable;
  setState(state: Serializable): void;
}

const registered = new Map<string, EnvSource>();

/** Names an env source, for `makeEnv`, `makeVecEnv` and models. Registering again replaces it. */
export function registerEnv(id: string, source: EnvSource): void {
  if (typeof id !== "string" || id === "" || isReserved(id)) {
    throw new OptionError(
      `registerEnv was given the id ${inspect(id)} but needs a name of your own, such as ` +
        `"Corridor-v0": not a built-in env's, and not one that starts with "gym:".`,
    );
  }
  if (typeof source !== "string" && !isEnvMaker(source) && !isModuleSource(source)) {
    throw new OptionError(
      `registerEnv was given the source ${inspect(source)} but needs a function that makes an ` +
        `env, as in () => new Corridor(), a { module } or another id.`,
    );
  }
  if (typeof source === "string") registered.set(id, resolveEnvId(source));
  else registered.set(id, isModuleSource(source) ? resolveModuleSource(source) : source);
}

/** The ids of the built-in and the registered envs. */
export function envIds(): string[] {
  return [...Object.keys({ ...BUILT_IN_ENVS, ...BUILT_IN_GAMES }), ...registered.keys()];
}

/** The source behind a registered id. A built-in or `gym:` id is its own source. */
export function resolveEnvId(id: string): EnvSource {
  const source = isReserved(id) ? id : registered.get(id);
  if (source !== undefined) return source;
  if (/\.([cm]?[jt]s|py)$/.test(id)) {
    throw new OptionError(
      `There is no env ${inspect(id)}. For a file, write { module: ${inspect(id)} }.`,
    );
  }
  const known = envIds();
  throw new OptionError(
    `There is no env ${inspect(id)}. Did you mean "${nearestName(String(id), known)}"? ` +
      `The known envs are ${known.join(", ")}. Add your own with registerEnv, ` +
      `or put "gym:" before the id of a Gymnasium env.`,
  );
}

/** Makes a built-in env, with its time limit, or a registered one. */
export function makeEnv(
  id: "CartPole-v1" | "CartPoleNoVel-v1" | "Acrobot-v1" | "MountainCar-v0",
  options?: MakeEnvOptions,
): BuiltInEnv<number>;
export function makeEnv(
  id: "Pendulum-v1" | "PendulumNoVel-v1" | "MountainCarContinuous-v0",
  options?: MakeEnvOptions,
): BuiltInEnv<ContinuousAction>;
export function makeEnv(id: "TicTacToe-v0" | "ConnectFour-v0"): BoardGame;
export function makeEnv(id: string, options?: MakeEnvOptions, index?: number): Env;
export function makeEnv(id: string, options: MakeEnvOptions = {}, index = 0): Env | BoardGame {
  const source = resolveEnvId(id);
  if (typeof options !== "object" || options === null) {
    checkKnownOptions("makeEnv", options, ["maxEpisodeSteps"]);
  }
  if (typeof source === "string" && Object.hasOwn(BUILT_IN_GAMES, source)) {
    checkKnownOptions(id, options, []);
    return new BUILT_IN_GAMES[source]();
  }
  const builtIn = typeof source === "string" ? BUILT_IN_ENVS[source] : undefined;
  const { maxEpisodeSteps = builtIn?.maxEpisodeSteps ?? Infinity, ...envOptions } = options;
  const env = builtIn
    ? new builtIn.Env(envOptions as never)
    : makeRegistered(id, source, envOptions, index);
  if (typeof source !== "function") noteOptions(env, allOptions(source, options));
  if (maxEpisodeSteps !== Infinity && isMultiAgentEnv(env)) throw manyAgents();
  return maxEpisodeSteps === Infinity ? env : new TimeLimit(env, maxEpisodeSteps);
}

/** A module's own options together with those given for this use. */
export function allOptions(source: string | ModuleSource, given: object): object {
  const own = (typeof source === "string" ? undefined : source.options) ?? {};
  return Object.keys(given).length > 0 ? { ...own, ...given } : own;
}

function makeRegistered(id: string, source: EnvSource, options: object, index: number): Env {
  const needsAwait = (cause?: unknown): OptionError =>
    new OptionError(
      `makeEnv is synchronous, but ${inspect(id)} takes time to start. ` +
        `Use await makeVecEnv(${inspect(id)}) instead.`,
      { cause },
    );
  if (typeof source === "string" || runsInPython(source)) throw needsAwait();
  let env: Awaitable<Env>;
  if (typeof source === "function") {
    checkKnownOptions(`${id}, which a function makes,`, options, ["maxEpisodeSteps"]);
    env = source(index) as Awaitable<Env>;
  } else {
    try {
      env = callExportSync(
        source,
        cloneOptions(allOptions(source, options)),
        index,
      ) as Awaitable<Env>;
    } catch (error) {
      const hasAwait = (error as NodeJS.ErrnoException)?.code === "ERR_REQUIRE_ASYNC_MODULE";
      throw hasAwait ? needsAwait(error) : error;
    }
  }
  if (isThenable(env)) throw needsAwait();
  return env;
}

/** Whether a resolved source is a `gym:` id or a Python file. */
export function runsInPython(source: EnvSource): boolean {
  if (typeof source === "string") return source.startsWith("gym:");
  return typeof source === "object" && String(source.module).endsWith(".py");
}

/** Whether a source is a function that makes an env, rather than an env's class. */
export function isEnvMaker(source: unknown): boolean {
  return typeof source === "function" && !("step" in (source.prototype ?? {}));
}

function isReserved(id: string): boolean {
  return (
    Object.hasOwn(BUILT_IN_ENVS, id) ||
    Object.hasOwn(BUILT_IN_GAMES, id) ||
    String(id).startsWith("gym:")
  );
}
