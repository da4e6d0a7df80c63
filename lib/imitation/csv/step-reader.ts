import { Batch, FLOAT32_NUMBER, fitsFloat32, inspect } from "../../../core/index.js";
import type { LeafSpace } from "../../../core/index.js";
import type { DecimalMarkFinder } from "../../../host/tables/decimal-mark.js";
import { isMissing, readNumber } from "../../../host/tables/numbers.js";
import { Problem } from "../../../host/tables/problem.js";
import { isNearBounds } from "../dataset/scale.js";
import type { CsvHeader } from "./csv-header.js";
import type { DatasetCsvOptions } from "./csv-options.js";
import type { DataRow } from "./data-rows.js";

/** One row of the file. Its Batches and lists have one row too. */
export interface CsvStep {
  row: number;
  isAfterHeader: boolean;
  /** A row without one holds only the observation that followed the last action. */
  hasAction: boolean;
  episode: string | undefined;
  /** NaN if unknown. */
  step: number;
  time: number;
  episodeStart: boolean;
  done: boolean;
  terminated: boolean;
  truncated: boolean;
  readonly observations: Batch;
  readonly actions: Batch;
  readonly nextObservations: Batch;
  readonly rewards: number[];
  readonly infos: Record<string, number[]>;
}

const FLAGS = ["episodeStart", "done", "terminated", "truncated"] as const;
/** Spreadsheets write booleans in their user's language. */
const TRUE = /^(true|yes|on|wahr|vrai|verdadero|verdadeiro|vero|waar|prawda|истина)$/i;
const FALSE = /^(false|no|off|falsch|faux|falso|onwaar|fałsz|ложь)$/i;

export function readFlag(cell: string): number | undefined {
  return TRUE.test(cell) ? 1 : FALSE.test(cell) ? 0 : undefined;
}

/** Turns cells into members of the env's spaces. */
export class StepReader {
  readonly #header: CsvHeader;
  readonly #decimal: DecimalMarkFinder;
  readonly #checksBounds: boolean;
  /** Filled in turn, so that the step before the latest is still whole. */
  readonly #steps: CsvStep[];
  readonly #currencies: string[] = [];
  #current!: DataRow;

  constructor(header: CsvHeader, decimal: DecimalMarkFinder, options: DatasetCsvOptions) {
    const { observationSpace, actionSpace } = options.env;
    this.#header = header;
    this.#decimal = decimal;
    this.#checksBounds = options.checkBounds ?? true;
    const emptyStep = (): Partial<CsvStep> => ({
      observations: new Batch(observationSpace, 1),
      actions: new Batch(actionSpace, 1),
      nextObservations: new Batch(observationSpace, 1),
      rewards: [0],
      infos: Object.fromEntries(header.infos.map(([key]) => [key, [NaN]])),
    });
    this.#steps = [emptyStep(), emptyStep()] as CsvStep[];
  }

  read(source: DataRow): CsvStep {
    const { columns, infos } = this.#header;
    const { cells } = (this.#current = source);
    const [step, before] = this.#steps.reverse();
    const [[reward], [episode], [count], [time]] = [
      columns.reward,
      columns.episode,
      columns.step,
      columns.time,
    ];
    step.row = source.row;
    step.isAfterHeader = source.isAfterHeader;
    step.hasAction =
      columns.nextObservation.length > 0 || columns.action.some((i) => cells[i] !== "");
    this.#fill(step.observations, columns.observation);
    this.#fill(step.nextObservations, columns.nextObservation);
    if (step.hasAction) this.#fill(step.actions, columns.action);
    const hasReward = reward !== undefined && (step.hasAction || cells[reward] !== "");
    step.rewards[0] = hasReward ? this.#number(reward) : 0;
    for (const [key, i] of infos)
      step.infos[key][0] = isMissing(cells[i] ?? "") ? NaN : this.#any(i);

    step.episode = cells[episode];
    if (step.episode === "") this.#refuse(episode, " but needs the row's episode");
    if (step.episode !== before.episode && areAlike(step.episode, before.episode)) {
      this.#refuse(
        episode,
        ` after ${inspect(before.episode)}, which may be the same episode. Spell them alike, or plainly differently`,
      );
    }
    step.step = count === undefined ? NaN : this.#number(count);
    step.time = time === undefined ? NaN : this.#time(cells[time]);
    for (const name of FLAGS) {
      const [column] = columns[name];
      const flag = column === undefined || cells[column] === "" ? 0 : this.#number(column);
      if (flag !== 0 && flag !== 1) this.#refuse(column, " but needs 0, 1, true or false");
      step[name] = flag === 1;
    }
    return step;
  }

  #fill(batch: Batch, columns: readonly number[]): void {
    const { leaves } = batch.space;
    for (let leaf = 0, at = 0; at < columns.length; leaf++) {
      const { space } = leaves[leaf];
      for (let i = 0; i < space.size; i++, at++) {
        const value = (batch.columns[leaf][i] = this.#number(columns[at]));
        const isWhole = space.type !== "Box" || space.isWhole;
        if (isWhole && !(Number.isInteger(value) && batch.columns[leaf][i] === value))
          this.#refuse(columns[at], ` but needs a whole number in ${space.toString()}`);
        if (this.#fits(space, i, value)) continue;
        const advice =
          ". Convert it to the env's units or, if it is right, give checkBounds: false";
        this.#refuse(
          columns[at],
          `, which is outside ${space.toString()}${space.type === "Box" ? advice : ""}`,
        );
      }
    }
  }

  #fits(space: LeafSpace, element: number, value: number): boolean {
    if (space.type === "Box") return !this.#checksBounds || isNearBounds(space, element, value);
    if (space.type === "Discrete") return space.contains(value);
    return value >= 0 && value < (space.type === "MultiDiscrete" ? space.nvec[element] : 2);
  }

  #number(column: number): number {
    const value = this.#any(column);
    return fitsFloat32(value) ? value : this.#refuse(column, ` but needs ${FLOAT32_NUMBER}`);
  }

  #any(column: number): number {
    const cell = this.#current.cells[column];
    const { value, unit, isAbbreviated } = readNumber(cell, this.#decimal.mark ?? ".");
    if (Number.isNaN(value)) {
      if (/^-?Infinity$/.test(cell)) return Number(cell);
      return (
        readFlag(cell) ??
        this.#refuse(column, this.#decimal.conflict(cell) ?? " but needs a number")
      );
    }
    // 50% may be 50 or 0.5, and 300K may be in kelvin.
    if (unit === "%" || isAbbreviated)
      this.#refuse(column, " but needs a plain number, in the env's units");
    if (unit && unit !== (this.#currencies[column] ??= unit))
      this.#refuse(column, `, but earlier rows are in ${this.#currencies[column]}`);
    return value;
  }

  /** Other dates, such as 01/02/2024, do not show their order. */
  #time(cell: string): number {
    return /^\d{4}-\d\d-\d\d/.test(cell)
      ? Date.parse(cell)
      : readNumber(cell, this.#decimal.mark ?? ".").value;
  }

  #refuse(column: number, why: string): never {
    const { cells, row } = this.#current;
    const found = cells[column] === "" ? "is empty" : `has ${inspect(cells[column])}`;
    throw new Problem(`${found}${why}.`, { row, column });
  }
}

/** Whether two labels differ only in case, in Unicode form, or in marks at their end. */
function areAlike(...labels: (string | undefined)[]): boolean {
  const [a, b] = labels.map((label) =>
    label
      ?.normalize("NFKC")
      .toLowerCase()
      .replace(/[.\p{Cc}]+$/u, ""),
  );
  return a === b;
}
