import { DatasetError, OptionError, inspect, type Batch, type Space } from "../../core/index.js";
import { isSpace } from "../../core/spaces/space.js";
import type { Spaces } from "../../policies/policy.js";
import { checkKnownOptions } from "../../core/options/index.js";
import { checkCsvOptions, type DatasetCsvOptions } from "./csv/csv-options.js";
import { packEpisodes, type Episode } from "./dataset/given-episodes.js";
import { joinProvenance } from "./dataset/provenance.js";
import { StepsBuilder } from "./dataset/steps-builder.js";
import { checkSteps, episodeRewards, type Steps } from "./dataset/steps.js";
import { transitionsOf } from "./dataset/transitions.js";
import type { RecordedTransition, TransitionOptions } from "./dataset/transitions.js";

/** The options of `ExpertDataset.load`. */
export interface DatasetLoadOptions {
  /** Anything with the two spaces. By default they are the file's own, or are inferred. */
  env?: Spaces;
}

/** What `filter` is told of an episode. */
export interface EpisodeSummary {
  index: number;
  reward: number;
  length: number;
}

/**
 * Whole episodes to imitate or to export. Get one from `recordExpert`, `ExpertDataset.load`,
 * `ExpertDataset.fromCsv` or `ExpertDataset.fromEpisodes`.
 */
export class ExpertDataset {
  /** The arrays themselves, with the episodes end to end. Read them, but do not change them. */
  readonly steps: Steps;

  constructor(steps: Steps) {
    if (!(steps?.bounds instanceof Int32Array)) {
      throw new OptionError(
        `new ExpertDataset was given ${inspect(steps)}. To read a file, call ` +
          `await ExpertDataset.load(path); for your own data, ExpertDataset.fromEpisodes(env, episodes).`,
      );
    }
    checkSteps(steps);
    this.steps = steps;
  }

  /** Reads a NumPy `.npz` file, from `save` or from Stable-Baselines 2. It never runs a pickle. */
  static async load(
    source: string | URL | Uint8Array,
    options: DatasetLoadOptions = {},
  ): Promise<ExpertDataset> {
    checkKnownOptions("ExpertDataset.load", options, ["env"]);
    if (options.env !== undefined) checkHasSpaces("ExpertDataset.load", options.env);
    const { readDataset } = await import("./files/read-dataset.js");
    return readDataset(source, options.env, (steps) => new ExpertDataset(steps));
  }

  /**
   * Reads a CSV file with a row for each step: one from `saveCsv`, a spreadsheet or a controller's
   * log. What is missing or ambiguous is refused with its row and column.
   */
  static async fromCsv(
    source: string | URL | Uint8Array,
    options: DatasetCsvOptions,
  ): Promise<ExpertDataset> {
    checkCsvOptions(options ?? {});
    checkHasSpaces("ExpertDataset.fromCsv", options.env);
    const { readCsv } = await import("./csv/read-csv.js");
    return new ExpertDataset(await readCsv(source, options));
  }

  /** Packs demonstrations or labelled sequences. `spaces` may be the env that they are from. */
  static fromEpisodes(spaces: Spaces, episodes: Iterable<Episode>): ExpertDataset {
    checkHasSpaces("fromEpisodes", spaces);
    return new ExpertDataset(packEpisodes(spaces, episodes));
  }

  get observationSpace(): Space {
    return this.steps.observations.space;
  }

  get actionSpace(): Space {
    return this.steps.actions.space;
  }

  /** The number of steps. */
  get size(): number {
    return this.steps.observations.size;
  }

  get numEpisodes(): number {
    return this.steps.bounds.length - 1;
  }

  /** A row for each step. */
  get observations(): Batch {
    return this.steps.observations;
  }

  get actions(): Batch {
    return this.steps.actions;
  }

  get rewards(): Float64Array {
    return this.steps.rewards;
  }

  get episodeLengths(): number[] {
    const { bounds } = this.steps;
    return Array.from(bounds.subarray(1), (end, episode) => end - bounds[episode]);
  }

  get episodeRewards(): number[] {
    return episodeRewards(this.steps);
  }

  /** For each episode, whether it reached an end state or was cut short, where that is known. */
  get episodeTerminated(): (boolean | undefined)[] {
    const flags = this.steps.endings?.terminated;
    return Array.from({ length: this.numEpisodes }, (_, i) =>
      flags && flags[i] >= 0 ? flags[i] === 1 : undefined,
    );
  }

  /** A copy with only some episodes, such as the best. */
  filter(keeps: (episode: EpisodeSummary) => boolean): ExpertDataset {
    const builder = new StepsBuilder(this);
    const lengths = this.episodeLengths;
    this.episodeRewards.forEach((reward, index) => {
      if (keeps({ index, reward, length: lengths[index] })) builder.addEpisode(this.steps, index);
    });
    if (builder.episodes > 0) return new ExpertDataset(builder.finish(this.steps.provenance));
    throw new DatasetError(`filter kept none of the ${this.numEpisodes} episodes.`);
  }

  /** A copy with the episodes of `others` after its own. */
  concat(...others: ExpertDataset[]): ExpertDataset {
    const all = [this, ...others];
    for (const other of others) {
      checkIsDataset("concat", other);
      for (const name of ["observationSpace", "actionSpace"] as const) {
        if (other[name].equals(this[name])) continue;
        throw new DatasetError(
          `concat needs datasets of one ${name}, but was given ${this[name].toString()} and ` +
            `${other[name].toString()}. Give ExpertDataset.load the env, so that they have its spaces.`,
        );
      }
    }
    const builder = new StepsBuilder(this);
    for (const { steps, numEpisodes } of all) {
      for (let i = 0; i < numEpisodes; i++) builder.addEpisode(steps, i);
    }
    return new ExpertDataset(
      builder.finish(joinProvenance(all.map(({ steps }) => steps.provenance))),
    );
  }

  /** Each step whose action and next observation are known, as `replayBuffer.add` takes it. */
  *transitions(options?: TransitionOptions): Generator<RecordedTransition> {
    for (const { transition } of transitionsOf(this.steps, options)) yield transition;
  }

  /** Writes a NumPy `.npz` file and returns its path. An older file is never harmed. */
  async save(path: string | URL): Promise<string> {
    const { writeDataset } = await import("./files/write-dataset.js");
    return writeDataset(path, this.steps);
  }

  /** Writes a row for each transition, and returns the path. */
  async saveCsv(path: string | URL): Promise<string> {
    const { writeCsv } = await import("./files/write-dataset.js");
    return writeCsv(path, this.steps);
  }
}

export function checkIsDataset(owner: string, given: unknown): void {
  if (given instanceof ExpertDataset) return;
  throw new OptionError(
    `${owner} was given ${inspect(given)} but needs an ExpertDataset, such as ` +
      `await ExpertDataset.load(path) or await recordExpert(expert, env) gives.`,
  );
}

function checkHasSpaces(owner: string, given: Spaces): void {
  if (isSpace(given?.observationSpace) && isSpace(given.actionSpace)) return;
  throw new OptionError(
    `${owner} was given ${inspect(given)} but needs an env, or { observationSpace, actionSpace }.`,
  );
}
