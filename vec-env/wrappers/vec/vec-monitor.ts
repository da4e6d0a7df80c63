import { PATH, checkOption, checkOptions, rule } from "../../../core/options/index.js";
import { Backlog } from "../../../host/files/backlog.js";
import { hasCode, whenFreeSync } from "../../../host/files/busy-file.js";
import { cannotWrite } from "../../../host/files/cannot-write.js";
import { asText, formatCsv } from "../../../host/files/csv-text.js";
import { GrowingFile } from "../../../host/files/growing-file.js";
import { Buffer, join, mkdirSync, readdirSync, writeFileSync } from "../../../host/node.js";
import { now } from "../../stepping/step-buffers.js";
import type { VecActions, VecEnv, VecInfo, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

/** The options of `VecMonitor`. */
export interface VecMonitorOptions {
  /** Keys of an episode's last info to write as further columns. */
  infoKeywords?: readonly string[];
}

const COLUMNS = ["r", "l", "t"];
const KEYWORDS = rule(
  "an array of different info keys other than r, l and t",
  (keys) =>
    Array.isArray(keys) &&
    keys.every((key) => typeof key === "string") &&
    new Set([...COLUMNS, ...keys]).size === COLUMNS.length + keys.length,
);

/**
 * Writes each env's episodes to `<index>.monitor.csv` in `folder`, in Stable-Baselines3's format.
 * Files of earlier runs stay: a second run writes `<index>.run2.monitor.csv`.
 */
export class VecMonitor extends VecEnvWrapper {
  /** One file for each env. */
  readonly paths: readonly string[];
  readonly #keywords: readonly string[];
  readonly #start = now();
  readonly #files: GrowingFile[];

  constructor(venv: VecEnv, folder: string, options: VecMonitorOptions = {}) {
    super(venv);
    checkOption("VecMonitor", "folder", folder, PATH);
    checkOptions("VecMonitor", options, { infoKeywords: KEYWORDS });
    this.#keywords = [...(options.infoKeywords ?? [])];
    try {
      this.paths = this.#createFiles(folder);
    } catch (error) {
      throw cannotWrite(folder, error);
    }
    this.#files = this.paths.map((path) => new GrowingFile(path));
  }

  override step(actions: VecActions): Promise<VecStepResult> {
    return this.venv.step(actions).then(this.#afterStep);
  }

  override async close(): Promise<void> {
    // A step that is still under way may end an episode.
    await this.venv.close().finally(() => {
      for (const file of this.#files) file.flush();
      return Backlog.catchUp();
    });
  }

  readonly #afterStep = (result: VecStepResult): VecStepResult => {
    for (let index = 0; index < this.#files.length; index++) {
      if (!result.infos[index].episode) continue;
      this.#files[index].append(Buffer.from(this.#rowOf(result.infos[index])));
      this.#files[index].flushUnlessStuck();
    }
    return result;
  };

  #rowOf(info: VecInfo): string {
    const { reward, length } = info.episode!;
    const numbers = [reward, length, now() - this.#start].map((x) => `${+x.toFixed(6)}`);
    return lineOf(
      numbers,
      this.#keywords.map((key) => cellOf(info[key])),
    );
  }

  #createFiles(folder: string): string[] {
    mkdirSync(folder, { recursive: true });
    const runOf = (name: string): number => {
      const match = /^\d+(?:\.run(\d+))?\.monitor\.csv$/.exec(name);
      return match ? Number(match[1] ?? 1) : 0;
    };
    let run = 1 + readdirSync(folder).reduce((last, name) => Math.max(last, runOf(name)), 0);
    // As JSON escapes, these cannot start a new cell, and with it a formula, in a spreadsheet.
    const id = JSON.stringify(this.envId ?? "None").replace(
      /[,;]/g,
      (separator) => `\\u00${separator.charCodeAt(0).toString(16)}`,
    );
    const header =
      `#{"t_start": ${this.#start}, "env_id": ${id}}\n` +
      lineOf(COLUMNS, this.#keywords.map(asText));
    const create = (_: unknown, index: number): string => {
      const path = join(folder, `${index}${run > 1 ? `.run${run}` : ""}.monitor.csv`);
      whenFreeSync(() => writeFileSync(path, header, { flag: "wx" }));
      return path;
    };
    for (; ; run++) {
      try {
        return Array.from({ length: this.numEnvs }, create);
      } catch (error) {
        // Another process started a run at the same moment.
        if (!hasCode(error, ["EEXIST"])) throw error;
      }
    }
  }
}

function lineOf(plain: string[], texts: string[]): string {
  return texts.length > 0 ? formatCsv([[...plain, ...texts]]) : `${plain.join(",")}\n`;
}

function cellOf(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return asText(value);
  return JSON.stringify(ArrayBuffer.isView(value) ? Array.from(value as Uint8Array) : value) ?? "";
}
