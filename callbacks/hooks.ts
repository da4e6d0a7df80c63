import { OptionError, andThen, isThenable } from "../core/index.js";
import type { Awaitable } from "../vec-env/env.js";
import { HOOK_NAMES, flattenCallbacks } from "./callback.js";
import type { BaseCallback, Callback, HookName, HookResult } from "./callback.js";

/** A promise only where something was asynchronous: `if (pending) await pending`. */
export type Pending = Promise<void> | undefined;

type EventOf<Name extends HookName> = Parameters<NonNullable<BaseCallback[Name]>>[0];
type Listener = (event: unknown) => HookResult;
/** Waits for an async hook, but may give up once training is stopping. `what` names the hook. */
export type HookWaiter = (
  result: Promise<unknown>,
  what: string,
  hook: HookName,
) => Promise<unknown>;

/** Calls the hooks of some callbacks in order, and notes whether one asked to stop. */
export class Hooks {
  /** Set when a hook returns `false`. The event's remaining hooks still run. */
  stopRequested = false;
  readonly #listeners: Record<string, readonly Listener[]>;

  constructor(callback: Callback | undefined, waitForHook?: HookWaiter) {
    const callbacks = flattenCallbacks(callback);
    const bound = (name: HookName): Listener[] =>
      callbacks.flatMap((owner) => {
        const listener = (owner[name] as Listener | undefined)?.bind(owner);
        if (!listener || !waitForHook) return listener ?? [];
        const what = `${nameOf(owner)}'s ${name}`;
        return (event: unknown) => {
          const result = listener(event);
          return isThenable(result) ? waitForHook(result, what, name) : result;
        };
      });
    this.#listeners = Object.fromEntries(HOOK_NAMES.map((name) => [name, bound(name)]));
  }

  has(name: HookName): boolean {
    return this.#listeners[name].length > 0;
  }

  call<Name extends HookName>(name: Name, event: EventOf<Name>): Pending {
    return this.#callFrom(this.#listeners[name], 0, event);
  }

  /** Calls every `onTrainingEnd` even if one throws, since they release what callbacks hold. */
  async end(event: EventOf<"onTrainingEnd">): Promise<void> {
    const errors: unknown[] = [];
    for (const listener of this.#listeners.onTrainingEnd) {
      try {
        await listener(event);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  #callFrom(listeners: readonly Listener[], first: number, event: unknown): Pending {
    for (let i = first; i < listeners.length; i++) {
      const result = listeners[i](event);
      if (result === false) this.stopRequested = true;
      else if (isThenable(result)) return this.#resume(result, listeners, i + 1, event);
    }
    return undefined;
  }

  async #resume(
    result: PromiseLike<unknown>,
    listeners: readonly Listener[],
    next: number,
    event: unknown,
  ): Promise<void> {
    if ((await result) === false) this.stopRequested = true;
    await this.#callFrom(listeners, next, event);
  }
}

function nameOf({ constructor }: BaseCallback): string {
  return !constructor?.name || constructor === Object ? "A callback" : constructor.name;
}

const HOOKS_OF_THE_LOOP = ["onRolloutStart", "onEpisodeEnd", "onRolloutEnd", "onUpdate"] as const;

/** A callback that another one triggers. It sees training start and end, and `onStep` when due. */
export class ChildCallback {
  readonly #hooks: Hooks;

  constructor(description: string, callback: Callback | undefined) {
    this.#hooks = new Hooks(callback);
    const unused = HOOKS_OF_THE_LOOP.find((name) => this.#hooks.has(name));
    if (unused) {
      throw new OptionError(
        `${description} has ${unused}, but only its onStep, onTrainingStart and onTrainingEnd ` +
          `would be called. Pass ${unused} to learn() in a callback of its own.`,
      );
    }
  }

  /** Gives `false` to stop training, as `trigger` does. */
  async start(event: EventOf<"onTrainingStart">): Promise<boolean> {
    this.#hooks.stopRequested = false;
    await this.#hooks.call("onTrainingStart", event);
    return !this.#hooks.stopRequested;
  }

  trigger(event: EventOf<"onStep">): Awaitable<boolean> {
    return andThen(this.#hooks.call("onStep", event), () => !this.#hooks.stopRequested);
  }

  end(event: EventOf<"onTrainingEnd">): Promise<void> {
    return this.#hooks.end(event);
  }
}
