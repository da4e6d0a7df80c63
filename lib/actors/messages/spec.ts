import { OptionError } from "../../../core/errors.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { CUSTOM_POLICY } from "../../model/custom/custom-part.js";
import { restoreParts, saveParts } from "../../model/model-parts.js";
import type { ModelParts, NetworkRecipe } from "../../model/model-parts.js";
import { SavedModel } from "../../model/saved-model.js";
import { serializeCheckpoint } from "../../storage/index.js";
import { workerOptions, type ActorOptions } from "../options.js";
import { MessageError } from "../transport.js";
import { optionSchema } from "../../../core/options/index.js";
import { actorCritic } from "../../../policies/actor-critic.js";
import { modelOptions } from "../../model/model-options.js";

/** What a run's actors must know beside the model. */
export type RunFacts = {
  readonly masked: boolean;
  /** Transformed copies of each step. */
  readonly copies: number;
  readonly nMetrics: number;
  /** Where the run began, so that a resumed one does not replay its first episodes. */
  readonly firstTimestep: number;
};

export interface Spec extends RunFacts {
  readonly parts: ModelParts<ActorOptions>;
  /** The parameters that no gradient trains, which a network's graph does not tell. */
  readonly untrained: readonly string[];
}

/** All that an actor needs of an algorithm to play for it, so that it needs none of its code. */
const PLAYER: NetworkRecipe = {
  optionSchema: optionSchema("An actor", { ...workerOptions, ...modelOptions }),
  networks: (setup, options) => ({ policy: actorCritic(setup, options as never) }),
};

/**
 * A spec is a checkpoint without its training, so it is checked as one, and holds no code. Only
 * actors that take the gradient steps need the `algorithm`.
 */
export function writeSpec(
  parts: ModelParts<ActorOptions>,
  facts: RunFacts,
  algorithm = PLAYER,
): Promise<Uint8Array> {
  const known = Object.entries(parts.options).filter(
    ([name]) => name in algorithm.optionSchema.properties,
  );
  const options = {
    ...(Object.fromEntries(known) as ActorOptions),
    logDir: null,
    tensorboardLog: null,
  };
  const { specs } = parts.store;
  return serializeCheckpoint({
    algorithm: algorithm.optionSchema.title,
    ...saveParts(algorithm, { ...parts, options }),
    actors: {
      ...facts,
      order: specs.map(({ name }) => name),
      untrained: specs.filter(({ trainable }) => trainable === false).map(({ name }) => name),
    },
  });
}

export async function readSpec(
  bytes: Uint8Array,
  network: ModuleSource | undefined,
  algorithm = PLAYER,
): Promise<Spec> {
  const saved = await SavedModel.read(bytes);
  if (saved.algorithm !== algorithm.optionSchema.title) {
    throw new MessageError("The run is of another algorithm than this actor plays for.");
  }
  const isWhole = saved.policy === CUSTOM_POLICY;
  const given =
    network && (isWhole ? { policy: network } : { policyKwargs: { extractor: network } });
  const parts = restoreParts<ActorOptions>(algorithm, saved, given);
  const facts = saved.state.part("actors");
  const order = parts.store.specs.map(({ name }) => name);
  if (!isDeepStrictEqual(order, facts.raw("order"))) {
    throw new OptionError(
      "The actor's network declares its parameters in another order than the learner's. Give " +
        "both the same custom network, as a { module }.",
    );
  }
  return {
    parts,
    masked: facts.flag("masked"),
    copies: facts.count("copies"),
    nMetrics: facts.count("nMetrics", 64),
    firstTimestep: facts.count("firstTimestep"),
    untrained: facts.read<string[]>("untrained", "a list", Array.isArray),
  };
}
