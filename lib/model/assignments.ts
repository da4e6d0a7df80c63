// Python lets one assign to a model's settings. Here that would change nothing, so it is refused.
import { OptionError, isRecord } from "../../core/index.js";
import { plain, type OptionSchema } from "../../core/options/index.js";
import { nested, optionMeant } from "../../core/options/unknown-option.js";

const STARTS_AFRESH = "Counters always go on; to start afresh, make a new model.";

/** Remedies for what is no option, by names as `plain` writes them. */
const REMEDIES = new Map([
  ["env", "Call model.setEnv(env)."],
  ["options", "Call model.setOptions({ … })."],
  ["numtimesteps", STARTS_AFRESH],
  ["numepisodes", STARTS_AFRESH],
]);

/** The options behind each view that `model.options` gave, by the view's `policyKwargs`. */
const sources = new WeakMap<object, object>();
const views = new WeakMap<object, object>();

/** Makes the instances of `Class` refuse assignments to options, in any spelling, and to getters. */
export function refuseAssignments(Class: { readonly prototype: object }): void {
  const { prototype } = Class;
  // An assignment ends up here only if neither the model nor any of its classes has the property.
  const lastResort = new Proxy(
    {},
    {
      set(target, name, value, model: object) {
        const remedy = typeof name === "string" && remedyFor(model, name);
        if (remedy && !isSubclassField(model, name)) throw refusal(`model.${name}`, remedy);
        return Reflect.set(target, name, value, model);
      },
    },
  );
  Object.setPrototypeOf(prototype, lastResort);
  // Outside strict mode, an assignment to a getter passes without a word.
  for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (!("get" in descriptor)) continue;
    Object.defineProperty(prototype, name, {
      set(this: object) {
        throw refusal(`model.${name}`, remedyFor(this, name) ?? "It can only be read.");
      },
    });
  }
}

/** `options` as users see them: an assignment throws, where a frozen object may let it pass. */
export function readOnlyView<Options extends { policyKwargs: object }>(options: Options): Options {
  if (!views.has(options)) {
    const view = guard(options, []) as Options;
    views.set(options, view);
    sources.set(view.policyKwargs, options);
  }
  return views.get(options) as Options;
}

/** The options of the model that `given` was copied from, as by `{ ...model.options, seed: 1 }`. */
export function copiedFrom(given: unknown): object | undefined {
  return isRecord(given) ? sources.get(given.policyKwargs as object) : undefined;
}

function guard(group: object, path: readonly string[]): object {
  const view = Object.defineProperty({}, Symbol.for("nodejs.util.inspect.custom"), {
    value: () => group,
  });
  for (const [name, value] of Object.entries(group) as [string, unknown][]) {
    const shown = name.endsWith("Kwargs") ? guard(value as object, [...path, name]) : value;
    const option = [...path, name].join(".");
    Object.defineProperty(view, name, {
      enumerable: true,
      get: () => shown,
      set() {
        throw refusal(`model.options.${option}`, callFor(option));
      },
    });
  }
  return Object.freeze(view);
}

function remedyFor(model: object, name: string): string | undefined {
  const { definition } = model.constructor as { definition?: { optionSchema: OptionSchema } };
  const option = definition && optionMeant(definition.optionSchema, name);
  return option ? callFor(option) : REMEDIES.get(plain(name));
}

/** A subclass may keep a property of its own under an option's name. Its code then names it. */
function isSubclassField(model: object, name: string): boolean {
  const use = new RegExp(`\\bthis\\.${name}\\b`);
  let Class: unknown = model.constructor;
  for (; typeof Class === "function"; Class = Object.getPrototypeOf(Class)) {
    if (use.test(String(Class))) return true;
  }
  return false;
}

function callFor(option: string): string {
  return `Call model.setOptions(${nested(option)}).`;
}

function refusal(target: string, remedy: string): OptionError {
  return new OptionError(`Assigning to ${target} would have no effect. ${remedy}`);
}
