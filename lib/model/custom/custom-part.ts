import { CheckpointError, OptionError } from "../../../core/errors.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import type { NetworkOptions } from "../../../policies/architecture.js";
import type { CustomModule } from "../../../policies/custom/custom-network.js";
import type { Spaces } from "../../../policies/policy.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { isModuleSource, resolveModuleSource } from "../../../vec-env/sources/module-source.js";
import type { PortableGraph } from "../../../compiler/portable/portable-graph.js";
import type { ModelOptions } from "../model-options.js";
import { asDamage, type SavedModel } from "../saved-model.js";
import { checkGradient } from "./check-gradient.js";
import { codedNetwork } from "./coded-network.js";
import { findDifference } from "./compare-networks.js";
import { openNetwork, type GivenCode } from "./given-code.js";
import { readGraph } from "./read-graph.js";
import { storedNetwork } from "./stored-network.js";

/** The name of a policy that is the user's own. */
export const CUSTOM_POLICY = "CustomPolicy";

/** A model's custom policy or extractor. */
export interface CustomPart {
  readonly module: CustomModule;
  /** What a checkpoint holds of it. Code that only the tfjs engine can run has none. */
  readonly graph?: PortableGraph;
  readonly isWholePolicy: boolean;
  /** Without the code it can act, but not train: a graph has no dropout and no custom gradients. */
  readonly hasCode: boolean;
  /** Whether its code asks for `net.raw`, and so for observations as the env gave them. */
  readonly readsRaw?: boolean;
  /** Where the code is, if it was given as a module. It is never saved. */
  readonly source?: ModuleSource;
}

export function newCustomPart(code: GivenCode, spaces: Spaces, options: ModelOptions): CustomPart {
  const part = codedPart(code, spaces, options);
  // A frozen part needs no gradient, and a saved model must load whatever it holds.
  if (options.frozenParameters.length === 0)
    checkGradient(part.module, spaces.observationSpace, isEager(options));
  return part;
}

function isEager({ engine }: ModelOptions): boolean {
  return engine.startsWith("tfjs");
}

function codedPart(code: GivenCode, spaces: Spaces, options: ModelOptions): CustomPart {
  const { isWholePolicy } = code;
  const { normalizeImages } = options.policyKwargs as unknown as NetworkOptions;
  const { observationSpace, actionSpace } = spaces;
  const settings = { isWholePolicy, normalizeImages, isEager: isEager(options) };
  const network = codedNetwork(
    openNetwork(code.source, spaces),
    { observationSpace, actionSpace },
    settings,
  );
  const source = isModuleSource(code.source) ? resolveModuleSource(code.source) : undefined;
  return { ...network, isWholePolicy, hasCode: true, source };
}

/** The custom part of a checkpoint, if it has one, with any `code` that was given again. */
export function savedCustomPart(
  saved: SavedModel,
  code: GivenCode | undefined,
  spaces: Spaces,
  options: ModelOptions,
): CustomPart | undefined {
  const isWholePolicy = saved.policy === CUSTOM_POLICY;
  const isCustom =
    isWholePolicy || (options.policyKwargs as unknown as NetworkOptions).extractor === "custom";
  if (code && (!isCustom || code.isWholePolicy !== isWholePolicy)) {
    throw new OptionError(
      `load was given a custom ${optionName(code)}, but the model has ` +
        `${isCustom ? `a custom ${optionName({ isWholePolicy })}` : `only the built-in ${saved.policy}`}. ` +
        `To change the network, make a new model and copy what fits with setParameters.`,
    );
  }
  if (!isCustom) return undefined;

  const graph = saved.state.has("graph")
    ? asDamage(() => readGraph(saved.state.raw("graph"), saved.weightCount))
    : undefined;
  const stored =
    graph && asDamage(() => storedNetwork(graph, spaces.observationSpace, isWholePolicy));
  if (code) {
    const part = codedPart(code, spaces, options);
    if (stored) checkSameNetwork(stored, graph, part, spaces);
    return part;
  }
  if (stored) return { module: stored, graph, isWholePolicy, hasCode: false };
  throw new CheckpointError(
    `The model's custom ${optionName({ isWholePolicy })} could not be traced, so the file does not ` +
      `hold it. ${howToGive({ isWholePolicy })}`,
  );
}

/** The options as `createPolicy` takes them. */
export function withCustomPart<Options extends ModelOptions>(
  options: Options,
  part?: CustomPart,
): Options {
  return part
    ? { ...options, policyKwargs: { ...options.policyKwargs, custom: part.module } }
    : options;
}

export function checkHasCode(part: CustomPart | undefined): void {
  if (!part || part.hasCode) return;
  throw new OptionError(
    `This model has a custom ${optionName(part)}, and code is not saved. It can predict as it is, ` +
      `but not train. ${howToGive(part)}`,
  );
}

function optionName({ isWholePolicy }: { isWholePolicy: boolean }): string {
  return isWholePolicy ? "policy" : "policyKwargs.extractor";
}

function howToGive({ isWholePolicy }: { isWholePolicy: boolean }): string {
  return `Give it again: load(path, { env, ${isWholePolicy ? "policy" : "policyKwargs: { extractor }"} }).`;
}

function checkSameNetwork(
  stored: CustomModule,
  graph: PortableGraph,
  given: CustomPart,
  spaces: Spaces,
): void {
  if (isDeepStrictEqual(graph, given.graph)) return;
  const difference = findDifference(stored, given.module, spaces.observationSpace);
  if (!difference) return;
  throw new OptionError(
    `The ${optionName(given)} given to load is not the one that was saved: ${difference}. Give the ` +
      `same network, or make a new model and copy what fits with setParameters.`,
  );
}
