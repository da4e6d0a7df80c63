import { OptionError, inspect } from "../core/index.js";
import { nearestName } from "../core/options/index.js";
import type {
  EpisodeEndEvent,
  StepEvent,
  TrainingEndEvent,
  TrainingEvent,
  TrainingStartEvent,
  UpdateEvent,
} from "./events.js";

/** `false`, or a promise of it, stops training. Anything else is ignored. */
export type HookResult = unknown;

/** Extend this and define any of its hooks. A plain object with some of them works as well. */
export abstract class BaseCallback {
  /** Runs this callback after the others, as one that saves must if it is to include their work. */
  declare readonly runsLast?: boolean;

  /** At the start of each `learn` call. */
  onTrainingStart?(event: TrainingStartEvent): HookResult;
  onRolloutStart?(event: TrainingEvent): HookResult;
  /** For each episode that a step ended, before that step's `onStep`. */
  onEpisodeEnd?(event: EpisodeEndEvent): HookResult;
  /** After each step of the VecEnv. */
  onStep?(event: StepEvent): HookResult;
  onRolloutEnd?(event: TrainingEvent): HookResult;
  /** After the model has learned from a rollout, and before that is logged. */
  onUpdate?(event: UpdateEvent): HookResult;
  /** At the end of each `learn` call, also one that fails. */
  onTrainingEnd?(event: TrainingEndEvent): HookResult;
}

/** A BaseCallback, an object with some of its hooks, a function (`onStep`), or an array of those. */
export type Callback = BaseCallback | ((event: StepEvent) => HookResult) | readonly Callback[];

/** Several callbacks as one, called in order. An array does the same. */
export class CallbackList extends BaseCallback {
  readonly callbacks: readonly BaseCallback[];

  constructor(callbacks: readonly Callback[]) {
    super();
    this.callbacks = flattenCallbacks(callbacks);
  }
}

export const HOOK_NAMES = [
  "onTrainingStart",
  "onRolloutStart",
  "onEpisodeEnd",
  "onStep",
  "onRolloutEnd",
  "onUpdate",
  "onTrainingEnd",
] as const;

export type HookName = (typeof HOOK_NAMES)[number];

/** Checks whatever was passed as a callback, and gives the objects in it in calling order. */
export function flattenCallbacks(given: Callback | undefined): BaseCallback[] {
  const callbacks = [...new Set(leaves(given))];
  return callbacks.sort((a, b) => Number(a.runsLast ?? false) - Number(b.runsLast ?? false));
}

function leaves(given: unknown): readonly BaseCallback[] {
  if (given === undefined) return [];
  if (Array.isArray(given)) return given.flatMap(leaves);
  if (given instanceof CallbackList) return given.callbacks;
  if (typeof given === "function") {
    if (/^class\b/.test(Function.prototype.toString.call(given))) {
      throw new OptionError(`The callback ${given.name} is a class. Pass new ${given.name}(...).`);
    }
    return [{ onStep: given as BaseCallback["onStep"] }];
  }
  checkHooks(given);
  return [given];
}

function checkHooks(given: unknown): asserts given is BaseCallback {
  const hooks: readonly string[] = HOOK_NAMES;
  const members = Object(given) as Record<string, unknown>;
  for (const name of methodNames(members)) {
    if (hooks.includes(name) || !looksLikeHook(name)) continue;
    throw new OptionError(
      `A callback has "${name}", which is not a hook and would never be called. ` +
        `Did you mean "${nearestName(name, hooks)}"? The hooks are ${hooks.join(", ")}. ` +
        `Give any other method a name that does not start with "on".`,
    );
  }
  const present = hooks.filter((name) => members[name] !== undefined);
  const wrong = present.find((name) => typeof members[name] !== "function");
  if (wrong) {
    throw new OptionError(
      `A callback's ${wrong} is ${inspect(members[wrong])} but must be a function.`,
    );
  }
  if (present.length === 0 && !(given instanceof BaseCallback)) {
    throw new OptionError(
      `The callback is ${inspect(given)} but must be a function, an array of callbacks, ` +
        `or an object with at least one of ${hooks.join(", ")}.`,
    );
  }
}

function looksLikeHook(name: string): boolean {
  const lowerCase = name.toLowerCase();
  return /^_?on[A-Z_]/.test(name) || HOOK_NAMES.some((hook) => hook.toLowerCase() === lowerCase);
}

/** The names of an object's functions, inherited ones included. Getters are not run. */
function methodNames(object: object | null): string[] {
  if (object === null || object === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([, member]) => typeof member.value === "function")
    .map(([name]) => name);
  return [...own, ...methodNames(Object.getPrototypeOf(object) as object | null)];
}
