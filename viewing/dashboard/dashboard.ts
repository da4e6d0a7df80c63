import { isRecord, messageOf } from "../../core/index.js";
import { basename, join, readFile, realpath, stat } from "../../host/node.js";
import { readStudy } from "../../tuning/study/study-file.js";
import { chooseKeys, curveCharts } from "../plot/curve-charts.js";
import { findLogs } from "../plot/find-logs.js";
import { groupRuns, type Grouping } from "../plot/group-runs.js";
import { CurveReader } from "../plot/read-curves.js";
import { checkExists, readRun, type Run } from "../plot/read-runs.js";
import type { Report, Span } from "../report.js";
import { recordsTable, runsTable, trialsChart, trialsTable } from "./tables.js";

type Part = Pick<Report, "notes" | "tables" | "charts">;

/** It waits this many times as long as a report takes, so that reports take 0.5% of a core. */
const WAIT_PER_COST = 200;
const LONGEST_WAIT_MS = 10_000;
/** About what it takes to find a run, and to see whether it has changed. */
const RUN_COST_MS = 0.5;
const MODEL_NAME = /^(model|best_model|.*_steps)\.zip$/;

/** What the files beside the logs add to the page. */
const PARTS: Record<string, (folder: string, file: string) => Promise<Part>> = {
  "diagnosis.json": async (folder, file) => {
    const { text } = JSON.parse(await readFile(file, "utf8")) as { text: unknown };
    return typeof text === "string" ? { notes: [{ heading: `Diagnosis of ${folder}`, text }] } : {};
  },
  "race.json": async (folder, file) => {
    const { runs } = JSON.parse(await readFile(file, "utf8")) as { runs: unknown };
    if (!Array.isArray(runs) || !runs.every(isRecord)) return {};
    return { tables: [recordsTable(`The recipes that raced in ${folder}`, runs)] };
  },
  "study.jsonl": async (folder) => {
    const study = readStudy(folder);
    if (study.trials.length === 0) return {};
    return { tables: [trialsTable(folder, study)], charts: [trialsChart(folder, study)] };
  },
};

/** Follows the runs and searches in some folders, reading only what has changed, and only when asked. */
export class Dashboard {
  /** The folders that hold a saved model. */
  models: string[] = [];
  readonly #paths: readonly string[];
  readonly #grouping: Grouping;
  /** By the real path of the file. */
  #runs = new Map<string, { reader: CurveReader; run?: Run }>();
  #parts = new Map<string, { stamp: string; part: Part }>();
  #problems: string[] = [];
  #latest: Promise<unknown> = Promise.resolve();
  #built: { from: unknown[]; report: Report } | undefined;
  #nextLook = 0;

  constructor(paths: readonly string[], grouping: Grouping) {
    paths.forEach(checkExists);
    [this.#paths, this.#grouping] = [paths, grouping];
  }

  report(span?: Span): Promise<Report> {
    const next = async (): Promise<Report> => {
      if (performance.now() < this.#nextLook) return this.#build(span);
      await this.#look();
      const start = performance.now();
      const report = this.#build(span);
      const end = performance.now();
      const wait = WAIT_PER_COST * (end - start + RUN_COST_MS * this.#runs.size);
      this.#nextLook = end + Math.min(wait, LONGEST_WAIT_MS);
      return report;
    };
    return (this.#latest = this.#latest.then(next, next));
  }

  async #look(): Promise<void> {
    const [problems, logs, others, models]: string[][] = [[], [], [], []];
    const note = (line: string): void => void problems.push(line);
    const attempt = (work: () => Promise<unknown>): Promise<unknown> =>
      work().catch((error) => note(messageOf(error)));
    const onFolder = (folder: string, names: string[]): void => {
      others.push(
        ...names.filter((name) => Object.hasOwn(PARTS, name)).map((name) => join(folder, name)),
      );
      if (!names.some((name) => MODEL_NAME.test(name))) return;
      const isBelowRun = basename(folder) === "checkpoints" && !this.#paths.includes(folder);
      models.push(isBelowRun ? join(folder, "..") : join(folder));
    };
    for (const path of this.#paths) {
      await attempt(async () => {
        const isFolder = (await stat(path)).isDirectory();
        logs.push(...(isFolder ? await findLogs(path, () => {}, onFolder) : [path]));
      });
    }
    const [runs, parts] = [this.#runs, this.#parts];
    this.#runs = new Map();
    this.#parts = new Map();
    for (const file of logs) {
      await attempt(async () => {
        const real = await realpath(file);
        const known = runs.get(real) ?? { reader: new CurveReader(file) };
        this.#runs.set(real, known);
        known.run = await readRun(known.reader, known.run);
      });
    }
    for (const file of others) {
      await attempt(async () => {
        const { size, mtimeMs } = await stat(file);
        const [stamp, known] = [`${size} ${mtimeMs}`, parts.get(file)];
        const read = (): Promise<Part> => PARTS[basename(file)](join(file, ".."), file);
        this.#parts.set(file, known?.stamp === stamp ? known : { stamp, part: await read() });
      });
    }
    [this.#problems, this.models] = [problems, [...new Set(models)]];
  }

  #build(span: Span | undefined): Report {
    const runs = [...this.#runs.values()].flatMap(({ run }) => run ?? []);
    const parts = Array.from(this.#parts.values(), ({ part }) => part);
    const from = [String([span, this.models, this.#problems]), ...runs, ...parts];
    const known = this.#built;
    if (known?.from.length === from.length && from.every((one, i) => one === known.from[i])) {
      return known.report;
    }
    const { legend, charts } = curveCharts(groupRuns(runs, this.#grouping), chooseKeys(runs), span);
    const isEmpty = charts.length + parts.length === 0;
    const report: Report = {
      title: this.#paths.join(", "),
      notes: [
        ...this.#problems.map((text) => ({ text, isWarning: true })),
        ...(isEmpty
          ? [{ text: "Nothing has been logged here yet. Runs appear as they begin." }]
          : []),
        ...parts.flatMap(({ notes = [] }) => notes),
      ],
      legend,
      charts: [...charts, ...parts.flatMap((part) => part.charts ?? [])],
      tables: [
        ...(runs.length > 0 ? [runsTable(runs)] : []),
        ...parts.flatMap(({ tables = [] }) => tables),
      ],
      player: this.models,
    };
    this.#built = { from, report };
    return report;
  }
}
