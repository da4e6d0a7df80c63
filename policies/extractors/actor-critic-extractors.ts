import type { Architecture } from "../architecture.js";
import type { Module } from "../parameters.js";
import type { tf } from "../../compiler/tf.js";

/** From observations to the features of an actor and of a critic. */
export interface ActorCriticExtractors extends Module<
  readonly tf.Tensor[],
  Record<"actor" | "critic", tf.Tensor>
> {
  readonly actorSize: number;
  readonly criticSize: number;
}

/** One network for both if `shared` and they can, or else one each under SB3's names. */
export function actorCriticExtractors(
  actorParts: Architecture,
  criticParts: Architecture,
  { shared, gain }: { shared: boolean; gain?: number },
): ActorCriticExtractors {
  const [first, second] = [actorParts.source, criticParts.source];
  if (shared && first && second) {
    const network = first.custom.instance("policy.");
    return {
      actorSize: first.custom.sizes[first.output]!,
      criticSize: first.custom.sizes[second.output]!,
      parameters: network.parameters,
      apply(weights, leaves) {
        const outputs = network.apply(weights, leaves);
        return { actor: outputs[first.output]!, critic: outputs[second.output]! };
      },
    };
  }
  const isOne = shared && !first;
  const actor = actorParts.extractor(shared ? "" : "pi_", gain);
  const critic = isOne ? actor : criticParts.extractor("vf_", gain);
  return {
    actorSize: actor.outputSize,
    criticSize: critic.outputSize,
    parameters: isOne ? actor.parameters : [...actor.parameters, ...critic.parameters],
    apply(weights, leaves) {
      const features = actor.apply(weights, leaves);
      return { actor: features, critic: isOne ? features : critic.apply(weights, leaves) };
    },
  };
}
