import { OptionError } from "../../../core/errors.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { CUSTOM_POLICY } from "../../model/custom/custom-part.js";
import { restoreParts, saveParts } from "../../model/model-parts.js";
import type { ModelParts } from "../../model/model-parts.js";
import { SavedModel } from "../../model/saved-model.js";
import { serializeCheckpoint } from "../../storage/index.js";
import type { ActorAlgorithm, ActorOptions } from "../actor-algorithm.js";
import { MessageError } from "../transport.js";

/** What a run's actors must know beside the model. */
export type RunFacts = {
  readonly masked: boolean;
  /** Transformed copies of each step. */
  readonly copies: number;
  readonly nMetrics: number;
  /** Where the run began, so that a resumed one does not replay its first episodes. */
  readonly firstTimestep: number;
};

export interface Spec<Options extends ActorOptions = ActorOptions> extends RunFacts {
  readonly parts: ModelParts<Options> & { policy: ActorCritic };
  /** The parameters that no gradient trains, which a network's graph does not tell. */
  readonly untrained: readonly string[];
}

/** A spec is a checkpoint without its training, so it is checked as one, and holds no code. */
export function writeSpec<Options extends ActorOptions>(
  algorithm: ActorAlgorithm<Options>,
  parts: ModelParts<Options>,
  facts: RunFacts,
): Promise<Uint8Array> {
  const options = { ...parts.options, logDir: null, tensorboardLog: null };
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

export async function readSpec<Options extends ActorOptions>(
  algorithm: ActorAlgorithm<Options>,
  bytes: Uint8Array,
  network: ModuleSource | undefined,
): Promise<Spec<Options>> {
  const saved = await SavedModel.read(bytes);
  if (saved.algorithm !== algorithm.optionSchema.title) {
    throw new MessageError(`The run is not one of ${algorithm.optionSchema.title}.`);
  }
  const isWhole = saved.policy === CUSTOM_POLICY;
  const given =
    network && (isWhole ? { policy: network } : { policyKwargs: { extractor: network } });
  const parts = restoreParts(algorithm, saved, given) as Spec<Options>["parts"];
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
