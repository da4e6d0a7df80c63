import { inspect, type Batch } from "../../../core/index.js";
import { Problem } from "../../../host/tables/problem.js";
import { provenanceOf } from "../dataset/provenance.js";
import { StepsBuilder } from "../dataset/steps-builder.js";
import { NO_ENDING, UNKNOWN, type Steps } from "../dataset/steps.js";
import type { CsvHeader } from "./csv-header.js";
import type { CsvColumns, DatasetCsvOptions } from "./csv-options.js";
import type { CsvStep } from "./step-reader.js";

type Role = keyof CsvColumns;

/** Cuts a file's steps into episodes, so that no transition joins rows that do not follow each other. */
export class CsvEpisodes {
  readonly #columns: CsvHeader["columns"];
  readonly #options: DatasetCsvOptions;
  readonly #builder: StepsBuilder;
  /** The ids of episodes that another took over from, with no flag to end them. */
  readonly #interrupted = new Set<string | undefined>();
  #previous: CsvStep | undefined;

  constructor({ columns }: CsvHeader, options: DatasetCsvOptions) {
    this.#columns = columns;
    this.#options = options;
    this.#builder = new StepsBuilder(options.env);
  }

  add(step: CsvStep): void {
    const previous = this.#previous;
    this.#previous = step;
    if (!step.hasAction) return this.#addLastObservation(step, previous);
    if (previous) this.#join(previous, step);
    this.#builder.addStep(step, 0);
  }

  finish(): Steps {
    if (!this.#previous) throw new Problem("it has no row of numbers below its header.");
    const isOneRun = this.#builder.episodes === 0 && !this.#has("episode");
    this.#end(this.#previous, isOneRun && !this.#options.terminated);
    return this.#builder.finish(provenanceOf(this.#options.env));
  }

  /** Ends the episode at `previous`, unless `step` goes on from it. */
  #join(previous: CsvStep, step: CsvStep): void {
    const isOver = previous.done || previous.terminated || previous.truncated;
    const restarts = step.episodeStart || (step.step <= 1 && step.step <= previous.step);
    const isOther = step.episode !== previous.episode;
    if (isOther && !this.#has("nextObservation")) {
      if (!restarts && this.#interrupted.has(step.episode)) {
        const what = `goes back to the episode ${inspect(step.episode)}. Sort the rows by episode`;
        this.#refuse(step, "episode", `${what}, or give each episode an id of its own.`);
      }
      if (!isOver) this.#interrupted.add(previous.episode);
    }
    if (isOver || restarts || isOther) return this.#end(previous, false);
    if (!previous.hasAction) this.#refuseAction(previous);

    if (this.#has("nextObservation")) {
      // Within a marked episode, rows are missing here. Otherwise the env may have been reset.
      if (!equal(previous.nextObservations, step.observations))
        this.#end(previous, this.#has("episode"));
    } else if (step.isAfterHeader && !this.#has("episode") && !this.#has("step")) {
      this.#end(previous, true);
    } else {
      this.#checkOrder(previous, step);
    }
  }

  #addLastObservation(step: CsvStep, previous: CsvStep | undefined): void {
    if (
      !previous?.hasAction ||
      step.episode !== previous.episode ||
      step.episodeStart ||
      step.rewards[0] !== 0
    )
      this.#refuseAction(step);
    this.#checkOrder(previous, step);
    step.done ||= previous.done;
    step.terminated ||= previous.terminated;
    step.truncated ||= previous.truncated;
  }

  /** `isCut` says that the episode cannot have reached an end state, unless a flag says so. */
  #end(last: CsvStep, isCut: boolean): void {
    const hasFlags = this.#has("terminated") || this.#has("done");
    const isUnflagged = !last.done && (isCut || hasFlags);
    let terminated = Number(this.#options.terminated ?? UNKNOWN);
    if (last.terminated) terminated = 1;
    else if (last.truncated || isUnflagged || this.#has("terminated")) terminated = 0;
    else if (last.done && this.#has("truncated")) terminated = 1;

    if (this.#has("nextObservation"))
      return this.#builder.endEpisode(last.nextObservations, 0, terminated);
    // Nothing is learned from an end state's observation, so the one before it can stand in.
    const mayBeEndState = terminated === 1 || (terminated === UNKNOWN && last.done);
    this.#builder.endEpisode(
      last.observations,
      0,
      !last.hasAction || mayBeEndState ? terminated : NO_ENDING,
    );
  }

  #checkOrder(previous: CsvStep, step: CsvStep): void {
    const advice = (role: Role): string =>
      `Each row must follow the one above: sort the rows, or mark the episodes. ` +
      `If they are right as they are, give null as columns.${role}.`;
    if (this.#has("step") && step.step !== previous.step + 1)
      this.#refuse(step, "step", `has ${step.step} after ${previous.step}. ${advice("step")}`);
    if (step.time < previous.time)
      this.#refuse(step, "time", `is earlier than in row ${previous.row}. ${advice("time")}`);
  }

  #refuseAction(step: CsvStep): never {
    this.#refuse(
      step,
      "action",
      `is empty. A row holds an observation, the action that was then taken, and its reward. Only ` +
        `the last row of an episode may have an observation alone.`,
    );
  }

  #refuse({ row }: CsvStep, role: Role, what: string): never {
    throw new Problem(what, { row, column: this.#columns[role][0] });
  }

  #has(role: Role): boolean {
    return this.#columns[role].length > 0;
  }
}

function equal(a: Batch, b: Batch): boolean {
  return a.columns.every((column, leaf) => column.every((x, i) => x === b.columns[leaf][i]));
}
