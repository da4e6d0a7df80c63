import { isRecord } from "../../core/serializable.js";
import type { Parameters } from "../../callbacks/model.js";
import { isList, sameShape, sizeOf, type Shape } from "../../core/arrays.js";
import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { Random } from "../../core/random.js";
import type { ParameterSpec } from "../../policies/parameters.js";
import { nearestName } from "../../core/options/index.js";

/** With gradients and optimizer state, this many take 2 GB. */
const MAX_PARAMETERS = 1e8;

/** Parameters as `setParameters` takes them: `data` is flat and row-major. */
export type GivenParameters = Readonly<Record<string, { shape: Shape; data: ArrayLike<number> }>>;

/**
 * The host's copy of a model's parameters, end to end in one array. Training writes to it only
 * after an update has succeeded, so it is always whole and finite.
 */
export class ParameterStore {
  readonly specs: readonly ParameterSpec[];
  readonly values: Float32Array;
  /** Grows whenever the values change. */
  version = 0;
  /** Grows when they change by anything but training. */
  edits = 0;
  readonly #views = new Map<string, { shape: Shape; data: Float32Array }>();

  constructor(specs: readonly ParameterSpec[]) {
    checkParameterCount(specs);
    this.specs = specs;
    this.values = new Float32Array(countParameters(specs));
    let offset = 0;
    for (const { name, shape } of specs) {
      this.#views.set(name, { shape, data: this.values.subarray(offset, offset + sizeOf(shape)) });
      offset += sizeOf(shape);
    }
  }

  /** Each parameter draws from a stream of its own, so adding a layer changes no other. */
  initialize(seed: number, specs = this.specs): void {
    for (const { name, shape, initialize, copyOf = name } of specs) {
      initialize(this.view(name), shape, new Random(seed, `parameter ${copyOf}`));
      checkValue({ name, shape }, { shape, data: this.view(name) });
    }
  }

  /** One parameter's part of `values`. */
  view(name: string): Float32Array {
    return this.find(name)!;
  }

  find(name: string): Float32Array | undefined {
    return this.#views.get(name)?.data;
  }

  get(prefixes?: readonly string[]): Parameters {
    const wanted = prefixes && selectParameters(this.specs, prefixes);
    const copies = [...this.#views]
      .filter(([name]) => wanted?.has(name) ?? true)
      .map(([name, { shape, data }]) => [name, { shape: [...shape], data: data.slice() }] as const);
    return Object.fromEntries(copies);
  }

  /** Changes all that it is given or, if anything does not fit, nothing. */
  set(parameters: GivenParameters, exactMatch: boolean): void {
    const matched = matchParameters(this.specs, parameters, exactMatch);
    for (const name of matched) this.view(name).set(parameters[name].data);
    this.version++;
    this.edits++;
  }

  /** Goes back to a copy of `values`. */
  replace(values: Float32Array): void {
    this.values.set(values);
    this.version++;
    this.edits++;
  }
}

export function countParameters(specs: readonly ParameterSpec[]): number {
  return specs.reduce((size, { shape }) => size + sizeOf(shape), 0);
}

export function checkParameterCount(specs: readonly ParameterSpec[]): void {
  const size = countParameters(specs);
  if (size <= MAX_PARAMETERS) return;
  throw new OptionError(
    `The network would have ${size} parameters, but at most ${MAX_PARAMETERS} fit in ` +
      `memory. Use narrower layers in policyKwargs.netArch, or smaller spaces.`,
  );
}

/** Checks `given` against `specs`, and returns the names that both have. */
export function matchParameters(
  specs: readonly ParameterSpec[],
  given: unknown,
  exactMatch: boolean,
): string[] {
  if (!isRecord(given)) {
    throw new OptionError(
      `The parameters are ${inspect(given)} but must be an object of names and { shape, data }, ` +
        `as getParameters() gives.`,
    );
  }
  const names = specs.map(({ name }) => name);
  const matched = specs.filter(({ name }) => Object.hasOwn(given, name));
  const missing = names.find((name) => !Object.hasOwn(given, name));
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  const advice = exactMatch ? " To set only those that match, pass { exactMatch: false }." : "";
  if (unknown !== undefined && (exactMatch || matched.length === 0)) {
    throw new OptionError(
      `The model has no parameter ${inspect(unknown)}; the nearest is ` +
        `"${nearestName(unknown, names)}".${advice}`,
    );
  }
  if (missing !== undefined && exactMatch) {
    throw new OptionError(`The parameter "${missing}" is missing.${advice}`);
  }
  for (const spec of matched) checkValue(spec, given[spec.name]);
  return matched.map(({ name }) => name);
}

function checkValue(spec: Pick<ParameterSpec, "name" | "shape">, value: unknown): void {
  const { shape, data } = (value ?? {}) as { shape?: unknown; data?: unknown };
  const size = sizeOf(spec.shape);
  const isShaped = Array.isArray(shape) && sameShape(shape as Shape, spec.shape);
  if (!isShaped || !isList(data) || data.length !== size) {
    throw new OptionError(
      `The parameter "${spec.name}" was given as ${inspect(value)}, but needs the shape ` +
        `${inspect(spec.shape)} and ${size} numbers as its data. Dense weights are [in, out].`,
    );
  }
  for (let i = 0; i < size; i++) {
    const element = data[i];
    if (typeof element === "number" && Number.isFinite(Math.fround(element))) continue;
    throw new OptionError(
      `Element ${i} of the parameter "${spec.name}" is ${inspect(element)} but must be a finite ` +
        `float32 number.`,
    );
  }
}

/** The names that `prefixes` cover. A prefix is a whole name, or its first dot-separated parts. */
export function selectParameters(
  specs: readonly ParameterSpec[],
  prefixes: readonly string[],
): Set<string> {
  const names = specs.map(({ name }) => name);
  const covered = prefixes.flatMap((prefix) => {
    const found = names.filter((name) => name === prefix || name.startsWith(`${prefix}.`));
    if (found.length > 0) return found;
    throw new OptionError(
      `${inspect(prefix)} names no parameter. Give a name, or its beginning up to a dot. ` +
        `The parameters are ${names.join(", ")}.`,
    );
  });
  return new Set(covered);
}
