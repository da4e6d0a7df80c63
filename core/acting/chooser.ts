import type { TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import { OptionError } from "../errors.js";
import { BOOLEAN, WHOLE, number } from "../options/index.js";
import type { Random } from "../random.js";
import type { Box, SpaceValue } from "../spaces/index.js";
import { isMaskable } from "./action-masks.js";
import type { CrowdOptions } from "./agent.js";
import { judge, redrawChoices, tempered } from "./judgement.js";
import type { Judgement } from "./judgement.js";
import { NoiseSource } from "./noise-source.js";
import { chooseActions } from "./passes.js";
import type { Query } from "./passes.js";
import type { PlayerSetup } from "./player.js";
import { Rescaling } from "./rescaled-actions.js";
import { checkRepeatable, rescaledBox } from "./wrapping.js";

export const CHOICE_OPTIONS = {
  deterministic: BOOLEAN,
  seed: WHOLE,
  temperature: number({ minimum: 0, maximum: 1e6 }),
};

/** How one agent or crowd turns a network's output into the env's actions. */
export class Chooser {
  readonly noise: NoiseSource;
  readonly random: Random;
  /** 0 if deterministic, and undefined where the policy samples in its own way. */
  readonly temperature: number | undefined;
  readonly #setup: PlayerSetup;
  readonly #rescaling: Rescaling | undefined;
  readonly #redraws: boolean;
  readonly #single: Batch;

  constructor(setup: PlayerSetup, options: CrowdOptions, random: Random) {
    const { noise, actionSpace } = setup.policy;
    const { deterministic, temperature = deterministic ? 0 : undefined } = options;
    const hasChoices = isMaskable(actionSpace);
    if (temperature && (deterministic || !(hasChoices || noise.size > 0))) {
      throw new OptionError(
        `The temperature ${temperature} would have no effect, since this ` +
          `${deterministic ? "agent is deterministic" : "policy does not sample"}. Leave it out.`,
      );
    }
    this.#redraws = !!temperature && hasChoices;
    if (this.#redraws && !setup.actor().judge(1, setup.usesMasks())) {
      throw new OptionError(
        "A temperature needs probabilities, which this file is too old to have. Export it again.",
      );
    }
    this.#setup = setup;
    this.random = random;
    this.temperature = temperature;
    this.noise = new NoiseSource(temperature ? tempered(noise, temperature) : noise, random);
    this.#single = new Batch(actionSpace, 1);
    if (options.wrapped) return;
    const wrapping = setup.wrapping?.() ?? [];
    checkRepeatable(wrapping, "model.agent({ wrapped: true })");
    const bare = rescaledBox(wrapping, actionSpace);
    this.#rescaling = bare && new Rescaling(actionSpace as Box, bare);
  }

  judge(query: Query): Judgement {
    return judge(this.#setup.actor(), query, this.#setup.preprocessing().valueUnit);
  }

  /** It moves the query's state on, so any `judgement` comes first. */
  choose(query: Query, isBatch: boolean, judgement?: Judgement): Batch | SpaceValue {
    const { actionSpace } = this.#setup.policy;
    const probabilities = this.#redraws && (judgement ?? this.judge(query)).probabilities;
    const actions = isBatch ? new Batch(actionSpace, query.observations.size) : this.#single;
    const noise = this.temperature === 0 ? undefined : this.noise;
    chooseActions(this.#setup.actor(), query, noise, actions);
    if (probabilities) redrawChoices(actions, probabilities, this.temperature!, this.random);
    const action = isBatch ? actions : actionSpace.read(actions.columns, 0);
    return this.#rescaling ? this.#rescaling.apply(action as Batch | TypedArray) : action;
  }
}
