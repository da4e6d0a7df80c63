import { copyData, isThenable } from "../../core/index.js";
import type { Awaitable, Env, ResetOptions } from "../env.js";
import { GAVE_UP, waitFor, within } from "../waiting.js";
import { layersOf } from "./env-results.js";
import { constantParts, describePart, digestOf, partsOf, type Parts } from "./state-parts.js";

/** An env just after its first reset. It shows later whether a saved state is another env's. */
export type EnvStart = { seed: number | undefined; parts: Parts; observation: string };

/** What is known of an env, whichever VecEnvs it has been in. */
export interface EnvHistory {
  start?: EnvStart;
  /** Whether it has stepped since it last gave its state, and so may have changed by itself. */
  hasStepped: boolean;
}

/** Makes another env in the same way. */
type EnvFactory = () => Awaitable<Env>;

/** A part that is alike in this many tries is taken not to be drawn at random. */
const TRIES = 8;
/** A getState() that hangs must not keep an env from starting. */
const STATE_PATIENCE_MS = 2000;
/** What a count, a flag or a record starts as. */
const BLANK = /^(0|false|null|undefined|-?Infinity|a list of 0|)$/;
const OBSERVATION = "its first observation";

const HISTORIES = new WeakMap<Env, EnvHistory>();
const FACTORIES = new WeakMap<Env, EnvFactory>();
const IN_USE = new WeakSet<Env>();

export function historyOf(env: Env): EnvHistory {
  for (const layer of layersOf(env)) IN_USE.add(layer);
  if (!HISTORIES.has(env)) HISTORIES.set(env, { hasStepped: false });
  return HISTORIES.get(env)!;
}

/** A function may give its envs one connection to share, which closing a spare one would end. */
export function noteFactory(env: Env, source: unknown, factory: EnvFactory): void {
  const mayShare = typeof source === "function" && env?.close !== undefined;
  if (Object(env) === env && !mayShare && !FACTORIES.has(env)) FACTORIES.set(env, factory);
}

/** Call it just after `env.reset({ seed })` gave `observation`. */
export async function readStart(
  env: Env,
  seed: number | undefined,
  observation: unknown,
): Promise<EnvStart | undefined> {
  const digest = digestOf(observation);
  try {
    let state: unknown = env.getState!();
    if (isThenable(state)) {
      state = await waitFor("env", "getState()", state, within(STATE_PATIENCE_MS));
    }
    return state === GAVE_UP ? undefined : { seed, parts: partsOf(state), observation: digest };
  } catch {
    // A save reports this.
    return undefined;
  }
}

/**
 * Says how `env` differs from the one that began as `start` and was saved as `state`, if it does.
 * A part of the state that never changed in that run is a parameter if `env` starts with another
 * value there, every time. It may reset `env`.
 */
export async function findDifference(
  env: Env,
  start: EnvStart,
  state: unknown,
  trustsObservation: boolean,
): Promise<string | undefined> {
  const history = historyOf(env);
  const saved: Parts = { ...start.parts, [OBSERVATION]: start.observation };
  const differsIn = (parts: Parts) => (path: string) =>
    path in parts && parts[path] !== saved[path];
  let suspects = constantParts(start.parts, partsOf(state));
  const own = history.start;
  if (own && history.hasStepped) suspects = suspects.filter(differsIn(own.parts));

  const given = await restart(env, start);
  if (!given) return undefined;
  suspects = suspects.filter(differsIn(given));
  // A parameter that the state leaves out, such as a file of data, can still show in what is observed.
  const isUnexplained = Object.keys(saved).filter(differsIn(given)).join() === OBSERVATION;
  if (trustsObservation && !history.hasStepped && isUnexplained) suspects.push(OBSERVATION);

  const keepAlike = (a: Parts | undefined, b: Parts | undefined): void => {
    if (a && b) suspects = suspects.filter((path) => a[path] === b[path]);
  };
  let twin: Parts | undefined;
  for (let tries = 0; tries < TRIES && suspects.length > 0; tries++) {
    keepAlike(given, await restart(env, start));
    const next = await resetNewInstance(env, start);
    keepAlike(twin, next);
    twin = next;
  }
  const [path] = suspects;
  return path && describePart(path, given[path], saved[path]);
}

/**
 * For a state whose start is unknown, as in files of the first release. Names a value of `env` that
 * it would replace for good, which may be a parameter or the run's own progress. It resets `env`.
 */
export async function findReplaced(env: Env, state: unknown): Promise<string | undefined> {
  const history = historyOf(env);
  const seed = 0;
  const start = await readStart(env, seed, (await env.reset({ seed }))?.observation);
  if (!start) return undefined;
  history.start ??= start;
  const own = copyData(await env.getState!(), "copy");
  const restartFrom = async (from: unknown): Promise<Parts> => {
    await env.setState!(copyData(from));
    return (await restart(env, start)) ?? {};
  };
  const [saved, given] = [await restartFrom(state), await restartFrom(own)];
  const path = constantParts(partsOf(state), saved).find(
    (one) =>
      given[one] === start.parts[one] && given[one] !== saved[one] && !BLANK.test(given[one]),
  );
  return path && describePart(path, given[path], saved[path]);
}

async function restart(env: Env, { seed }: EnvStart): Promise<Parts | undefined> {
  const options: ResetOptions = seed === undefined ? {} : { seed };
  const start = await readStart(env, seed, (await env.reset(options))?.observation);
  return start && { ...start.parts, [OBSERVATION]: start.observation };
}

/** Only other instances show what a constructor draws. */
async function resetNewInstance(env: Env, start: EnvStart): Promise<Parts | undefined> {
  try {
    const remade = await FACTORIES.get(env)?.();
    const isNew = remade && !layersOf(remade).some((layer) => IN_USE.has(layer));
    const twin = isNew ? remade : newOfClass(env);
    if (!twin) return undefined;
    return await restart(twin, start).finally(() => twin.close?.());
  } catch {
    // There may be room for only one, as where each needs a port.
    return undefined;
  }
}

/** A class whose constructors name no parameter makes every env in the same way. */
function newOfClass(env: Env): Env | undefined {
  const Class = env.constructor as new () => Env;
  for (let one: unknown = Class; one !== Function.prototype; one = Object.getPrototypeOf(one)) {
    const code = String(one);
    if (!code.startsWith("class") || /\bconstructor\s*\(\s*[^\s)]/.test(code)) return undefined;
  }
  return env.close ? undefined : new Class();
}
