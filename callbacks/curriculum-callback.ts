import { CheckpointError, UsageError, inspect, type Serializable } from "../core/index.js";
import { COUNT, FINITE, FRACTION, checkOptions, required, text } from "../core/options/index.js";
import { isDeepStrictEqual } from "../host/platform.js";
import { BaseCallback } from "./callback.js";
import type { EpisodeEndEvent, TrainingEvent } from "./events.js";
import { successOf } from "./logging/recent-episodes.js";

/** The options of `CurriculumCallback`. */
export interface CurriculumCallbackOptions {
  /** The field of the env to set. */
  attribute: string;
  /** Its values, the easiest first. */
  levels: readonly Serializable[];
  /** The share of successes at which the next level begins. Default 0.8. */
  successRate?: number;
  /** How many of a level's latest episodes that share is taken over. Default 100. */
  window?: number;
  /** An episode is a success from this reward on. By default its last info's `isSuccess` says. */
  successReward?: number;
}

type Progress = {
  level: number;
  /** 1 or 0 for the level's latest episodes. */
  outcomes: number[];
  /** By env, 1 where its running episode began at this level. */
  isCurrent: Record<string, number>;
};

/** Sets a field of every env to its next level once the agent masters the present one. */
export class CurriculumCallback extends BaseCallback {
  readonly #options: CurriculumCallbackOptions;
  #progress: Progress = { level: 0, outcomes: [], isCurrent: {} };

  constructor(options: CurriculumCallbackOptions) {
    super();
    checkOptions("CurriculumCallback", options, {
      attribute: required(text()),
      levels: required({
        title: "an array of the attribute's values, the easiest first",
        accepts: (levels) => Array.isArray(levels) && levels.length > 0,
      }),
      successRate: FRACTION,
      window: COUNT,
      successReward: FINITE,
    });
    this.#options = options;
  }

  /** The present level's index in `levels`. */
  get level(): number {
    return this.#progress.level;
  }

  override async onTrainingStart(event: TrainingEvent): Promise<void> {
    const { attribute, levels } = this.#options;
    const fresh: Progress = { level: 0, outcomes: [], isCurrent: {} };
    this.#progress = (event.model.callbackState[`curriculum/${attribute}`] ??= fresh) as Progress;
    if (!(this.level in levels)) {
      throw new CheckpointError(
        `The model has reached level ${inspect(this.level)} of "${attribute}", counting from 0, but ` +
          `CurriculumCallback was given ${levels.length} levels. Give the levels that it trained with.`,
      );
    }
    const values = await event.env.getAttr(attribute);
    if (!values.every((value) => isDeepStrictEqual(value, levels[this.level]))) {
      await this.#begin(this.level, event);
    }
  }

  override onEpisodeEnd(event: EpisodeEndEvent): Promise<void> | undefined {
    const { levels, successRate = 0.8, window = 100 } = this.#options;
    const { level, outcomes, isCurrent } = this.#progress;
    const success = this.#isSuccess(event);
    if (isCurrent[event.envIndex]) outcomes.push(Number(success));
    isCurrent[event.envIndex] = 1;
    outcomes.splice(0, outcomes.length - window);
    if (level === levels.length - 1 || outcomes.length < window) return undefined;
    const successes = outcomes.reduce((sum, outcome) => sum + outcome, 0);
    return successes / window >= successRate ? this.#begin(level + 1, event) : undefined;
  }

  override onUpdate({ logger }: TrainingEvent): void {
    logger.record(`curriculum/${this.#options.attribute}_level`, this.level);
  }

  #begin(level: number, { env }: TrainingEvent): Promise<void> {
    Object.assign(this.#progress, { level, outcomes: [], isCurrent: {} });
    return env.setAttr(this.#options.attribute, this.#options.levels[level]);
  }

  #isSuccess({ episode, info }: EpisodeEndEvent): boolean {
    const { successReward } = this.#options;
    const success = successReward === undefined ? successOf(info) : episode.reward >= successReward;
    if (success !== undefined) return success;
    throw new UsageError(
      "An episode ended with no isSuccess in its last info, so CurriculumCallback cannot tell how it " +
        "went. Return info: { isSuccess } at the end of every episode, or give the option successReward.",
    );
  }
}
