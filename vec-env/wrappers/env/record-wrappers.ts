import type { WrapperRecord, Wrapping } from "../../../core/acting/wrapping.js";
import type { Space } from "../../../core/spaces/index.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import type { Env } from "../../env.js";
import { ClipAction, RescaleAction } from "./box-actions.js";

/** An env or a VecEnv, with the methods by which a wrapper changes what passes through it. */
interface Layer extends Pick<Env, "observationSpace" | "actionSpace"> {
  observation?: unknown;
  action?: unknown;
}

/** What a wrapper from `wrappers` was given, since it need not be an EnvWrapper. */
const WRAPPED = new WeakMap<Env, Env>();

export function noteWrapped(wrapper: Env, env: Env): void {
  if (wrapper !== env && !("unwrapped" in wrapper)) WRAPPED.set(wrapper, env);
}

/** The wrappers of one env that change its observations or actions. */
export function recordWrappers(env: Env): Wrapping {
  const inner = "unwrapped" in env ? (env as { env?: Env }).env : WRAPPED.get(env);
  if (!inner?.actionSpace) return [];
  return [...recordWrapper(env, inner), ...recordWrappers(inner)];
}

/** Nothing if `wrapper` leaves both alone, as far as its class and its spaces show. */
export function recordWrapper(wrapper: Layer, inner: Layer): WrapperRecord[] {
  const observations = observationChange(wrapper, inner);
  const actions = actionChange(wrapper, inner);
  if (!observations && !actions) return [];
  const { name } = wrapper.constructor ?? Object;
  return [
    {
      name: name && name !== "Object" ? name : "a wrapper of your own",
      ...(observations && { observations }),
      ...(actions && { actions }),
    },
  ];
}

/** One record for all the envs of a VecEnv. Where they differ, no one rescaling is the right one. */
export function sharedWrapping(all: readonly Wrapping[]): Wrapping {
  if (all.every((wrapping) => isDeepStrictEqual(wrapping, all[0]))) return all[0];
  const byName = new Map(all.flat().map((record) => [record.name, record]));
  return Array.from(byName.values(), (record) =>
    typeof record.actions === "object"
      ? { name: `a ${record.name} that differs between its envs`, actions: "values" }
      : record,
  );
}

function observationChange(wrapper: Layer, inner: Layer): WrapperRecord["observations"] {
  const [outside, inside] = [wrapper.observationSpace, inner.observationSpace];
  if (typeof wrapper.observation !== "function" && outside.equals(inside)) return undefined;
  return sizesOf(outside) === sizesOf(inside) ? "values" : "size";
}

function actionChange(wrapper: Layer, inner: Layer): WrapperRecord["actions"] {
  const { action } = wrapper;
  if (action === Reflect.get(RescaleAction.prototype, "action")) return inner.actionSpace.toJSON();
  // A model's actions are within their bounds already.
  const keeps =
    typeof action !== "function" || action === Reflect.get(ClipAction.prototype, "action");
  return keeps && wrapper.actionSpace.equals(inner.actionSpace) ? undefined : "values";
}

function sizesOf({ leaves }: Space): string {
  return leaves.map(({ path, space }) => `${path} ${space.size}`).join();
}
