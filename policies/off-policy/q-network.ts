import { noiseFrom } from "../../core/acting/noise.js";
import type { Noise } from "../../core/acting/noise.js";
import { SpaceError } from "../../core/errors.js";
import type { Discrete, Space } from "../../core/spaces/index.js";
import { architecture } from "../architecture.js";
import type { NetworkOptions, PolicyName } from "../architecture.js";
import type { Core } from "../cores/core.js";
import { allowedOnly, categorical } from "../distributions/categorical.js";
import type { Extractor } from "../extractors/extractor.js";
import { dense } from "../layers.js";
import { oneHot } from "../ops.js";
import type { Layer, ParameterSpec, Weights } from "../parameters.js";
import type { Choices, Decision, PolicyInput, Spaces } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import { listParameters, withTarget } from "./parts.js";
import type { NetworkPart, OffPolicyNetwork } from "./parts.js";

export interface QNetworkOptions extends NetworkOptions {
  netArch: readonly number[] | null;
  dueling: boolean;
}

/** DQN's network: a value for each action. */
export class QNetwork implements OffPolicyNetwork<"q"> {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly parameters: readonly ParameterSpec[];
  readonly parts: { q: NetworkPart };
  readonly actingPart = "q";
  readonly noise: Noise;
  readonly stateSize: number;
  /** The ε of sampled actions. The host applies it to the noise, so no program holds it. */
  samplingRate = (): number => 0;
  readonly #extractor: Extractor;
  readonly #core: Core | undefined;
  readonly #body: Layer;
  readonly #actionHead: Layer;
  readonly #valueHead: Layer | undefined;

  constructor(name: PolicyName, spaces: Spaces, options: QNetworkOptions) {
    if (spaces.actionSpace.type !== "Discrete") {
      throw new SpaceError(
        `DQN was given the action space ${spaces.actionSpace.toString()} but needs a Discrete one. ` +
          `For continuous actions, use SAC or TD3; PPO2 takes any kind.`,
      );
    }
    const { n } = spaces.actionSpace as Discrete;
    const net = architecture(name, spaces.observationSpace, options);
    const widths = options.netArch ?? (net.kind === "cnn" ? [] : [64, 64]);
    this.observationSpace = spaces.observationSpace;
    this.actionSpace = spaces.actionSpace;
    this.#extractor = net.extractor("q_net.");
    this.#core = net.core("q_net.lstm", this.#extractor.outputSize);
    this.#body = net.body("q_net.q_net", (this.#core ?? this.#extractor).outputSize, widths);
    const { outputSize } = this.#body;
    this.#actionHead = net.head(`q_net.q_net.${2 * widths.length}`, outputSize, n);
    this.#valueHead =
      options.dueling && !net.givesHead ? dense("q_net.value_net", outputSize, 1) : undefined;
    const modules = [this.#extractor, this.#core, this.#body, this.#actionHead, this.#valueHead];
    this.parts = { q: withTarget(modules.flatMap((module) => module?.parameters ?? [])) };
    this.parameters = listParameters(this.parts);
    this.stateSize = this.#core?.stateSize ?? 0;
    // A row that explores has a random score for each action, and any other has zeros.
    const rate = (): number => this.samplingRate();
    this.noise = noiseFrom({
      size: n,
      normal: [],
      get rate() {
        return rate();
      },
    });
  }

  /** `qValues` is `[batch, actions]`, whatever the masks. */
  forward(weights: Weights, input: PolicyInput): { qValues: tf.Tensor; state?: tf.Tensor } {
    const features = this.#extractor.apply(weights, input.observations);
    const recurred = this.#core?.apply(weights, { features, memory: input.memory! });
    const latent = this.#body.apply(weights, recurred?.features ?? features);
    const scores = this.#actionHead.apply(weights, latent);
    // The dueling head (Wang et al. 2016, arXiv:1511.06581, eq. 9).
    const value = this.#valueHead?.apply(weights, latent);
    const qValues = value ? scores.add(value.sub(scores.mean(1, true))) : scores;
    return { qValues, state: recurred?.state };
  }

  act(weights: Weights, input: PolicyInput, noise?: tf.Tensor): Decision {
    const { qValues, state } = this.forward(weights, input);
    const scores = noise ? tf.where(noise.greater(0), noise, qValues) : qValues;
    const best = allowedOnly(scores, input.actionMasks).argMax(1);
    return { actions: tf.cast(best, "float32").reshape([-1, 1]), state };
  }

  /** The values as logits, so that the action which imitation favours is also the greedy one. */
  choices(weights: Weights, input: PolicyInput): Choices {
    const { qValues, state } = this.forward(weights, input);
    return { distribution: categorical(qValues, [qValues.shape[1]!], input.actionMasks), state };
  }

  describe(weights: Weights, input: PolicyInput): Record<string, tf.Tensor> {
    const { qValues } = this.forward(weights, input);
    return { qValues, value: allowedOnly(qValues, input.actionMasks).max(1) };
  }
}

/** From each row of `[batch, actions]`, the value of its choice. */
export function valuesAt(values: tf.Tensor, choices: tf.Tensor): tf.Tensor {
  return values.mul(oneHot(choices, values.shape[1]!)).sum(1);
}
