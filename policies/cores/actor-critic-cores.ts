import type { Architecture } from "../architecture.js";
import { dense } from "../layers.js";
import { stopGradient } from "../ops.js";
import type { Module } from "../parameters.js";
import type { Memory } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import type { Core } from "./core.js";

export interface SharingOptions {
  /** Whether the critic reads the actor's core. */
  sharedLstm: boolean;
  /** Whether the critic trains a core: its own, or the shared one. */
  enableCriticLstm: boolean;
}

/** What lies between the extractor and the two MLPs. Without a core, the features pass through. */
export interface ActorCriticCores extends Module<
  { features: tf.Tensor; criticFeatures: tf.Tensor; memory?: Memory },
  { actor: tf.Tensor; critic: tf.Tensor; state?: tf.Tensor }
> {
  readonly outputSize: number;
  /** The actor's state comes first. */
  readonly stateSize: number;
  /** See `Policy`. */
  readonly actorStateSize?: number;
}

export function actorCriticCores(
  parts: Architecture,
  inputSize: number,
  { sharedLstm, enableCriticLstm }: SharingOptions,
): ActorCriticCores {
  const actor = parts.core("lstm_actor", inputSize);
  if (!actor) {
    return {
      outputSize: inputSize,
      stateSize: 0,
      parameters: [],
      apply: (_weights, input) => ({ actor: input.features, critic: input.criticFeatures }),
    };
  }
  if (sharedLstm) return shared(actor, enableCriticLstm);
  if (enableCriticLstm) return separate(actor, parts.core("lstm_critic", inputSize)!);
  return actorOnly(actor, inputSize);
}

function shared(core: Core, criticTrains: boolean): ActorCriticCores {
  return {
    ...core,
    apply(weights, input) {
      const { features, state } = core.apply(weights, { ...input, memory: input.memory! });
      return { actor: features, critic: criticTrains ? features : stopGradient(features), state };
    },
  };
}

function separate(actorCore: Core, criticCore: Core): ActorCriticCores {
  return {
    outputSize: actorCore.outputSize,
    stateSize: actorCore.stateSize + criticCore.stateSize,
    actorStateSize: actorCore.stateSize,
    parameters: [...actorCore.parameters, ...criticCore.parameters],
    apply(weights, { features, criticFeatures, memory }) {
      if (memory!.state.shape[1] === actorCore.stateSize) {
        const actor = actorCore.apply(weights, { features, memory: memory! });
        return { actor: actor.features, critic: actor.features.mul(NaN), state: actor.state };
      }
      const states = tf.split(memory!.state, 2, 1);
      const [actor, critic] = [actorCore, criticCore].map((core, i) =>
        core.apply(weights, {
          features: [features, criticFeatures][i],
          memory: { ...memory!, state: states[i] },
        }),
      );
      const state = tf.concat([actor.state, critic.state], 1);
      return { actor: actor.features, critic: critic.features, state };
    },
  };
}

/** A linear layer stands in for the critic's core, as in sb3-contrib. */
function actorOnly(core: Core, inputSize: number): ActorCriticCores {
  const critic = dense("critic", inputSize, core.outputSize);
  return {
    ...core,
    parameters: [...core.parameters, ...critic.parameters],
    apply(weights, input) {
      const { features, state } = core.apply(weights, { ...input, memory: input.memory! });
      return { actor: features, critic: critic.apply(weights, input.criticFeatures), state };
    },
  };
}
