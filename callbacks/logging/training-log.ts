import { FILE_NAME, WHOLE, allows } from "../../core/options/index.js";
import { CheckpointError, type Serializable } from "../../core/index.js";
import { Backlog } from "../../host/files/backlog.js";
import { crc32 } from "../../host/platform.js";
import type { VecInfo } from "../../vec-env/vec-env.js";
import { transformLayersOf } from "../../vec-env/wrappers/vec/transform-layers.js";
import type { UpdateMetrics } from "../events.js";
import { isLineage, lineageOf, type Ancestor } from "../lineage.js";
import type { Model } from "../model.js";
import { InfoMeans } from "./info-means.js";
import { TIMESTEP_KEY, type LogWriter } from "./log-value.js";
import { Logger } from "./logger.js";
import { RecentEpisodes, type RecentEpisodesState } from "./recent-episodes.js";
import { RunFiles, type RunFilesState } from "./run-files.js";
import { envOriginOf, settingsOf, type RunSettings } from "./run-settings.js";
import { settingValue } from "./setting-value.js";
import { TableWriter } from "./writers/table-writer.js";

/** The options of a model that concern its logs. */
export interface LogOptions {
  /** From 1, prints each row as a table. */
  verbose?: number;
  /** A folder for TensorBoard event files. Each run gets a subfolder. */
  tensorboardLog?: string | null;
  /** A folder for `progress.csv` and `log.jsonl`. Each run gets a subfolder. */
  logDir?: string | null;
  /** How many episodes the `rollout/` means cover. */
  statsWindowSize?: number;
}

type LogState = {
  episodes: RecentEpisodesState;
  iterations: number;
  seconds: number;
  files: RunFilesState | undefined;
  lineage?: readonly Ancestor[];
};

/** A model's logs. It lives as long as the model, and its state goes into each checkpoint. */
export class TrainingLog {
  readonly logger: Logger;
  readonly #model: Model;
  readonly #recordMore: ((logger: Logger) => void) | undefined;
  readonly #episodes = new RecentEpisodes();
  readonly #files = new RunFiles();
  readonly #stepInfos = new InfoMeans("info", { keepsText: false });
  readonly #finalInfos = new InfoMeans("episode", { keepsText: true });
  #metrics: UpdateMetrics | undefined;
  #iterations = 0;
  #isRowDue = false;
  #earlierSeconds = 0;
  #start: { time: number; timestep: number } | undefined;
  #dumpedTimestep = 0;
  #hasGivenWeights = false;
  #isLoaded = false;
  /** What the settings were last read from, while a `learn` call writes files. */
  #noted: { options: unknown; origin: unknown } | undefined;

  /** `recordMore` adds to each row. */
  constructor(model: Model, recordMore?: (logger: Logger) => void) {
    this.#recordMore = recordMore;
    this.#model = model;
    this.logger = new Logger([], () => model.numTimesteps);
  }

  /** The mean reward of the last episodes; NaN before the first. */
  get meanReward(): number {
    return this.#episodes.meanReward;
  }

  /** Starts a `learn` call, with the writers that the model's options ask for and `more`. */
  async open(name: string | undefined, more: readonly LogWriter[], end = Infinity): Promise<void> {
    const options: LogOptions = this.#model.options;
    this.#episodes.capacity = options.statsWindowSize ?? 100;
    const { algorithm, numTimesteps } = this.#model;
    lineageOf(this.#model).settle();
    const hasFiles = Boolean(options.logDir || options.tensorboardLog);
    const settings = hasFiles ? settingsOf(this.#model) : {};
    const run = { name, defaultName: algorithm, timestep: numTimesteps, settings };
    const { writers, isNew } = await this.#files.open(options, run);
    this.logger.writers = [...writers, ...(options.verbose ? [new TableWriter()] : []), ...more];
    if (hasFiles) this.#noteStart(end);
    if (isNew) this.logger.recordHyperparameters(hyperparametersOf(this.#model));
    this.#start = { time: performance.now(), timestep: this.#model.numTimesteps };
    this.#dumpedTimestep = this.#model.numTimesteps;
  }

  /** The weights no longer follow from the seed and the settings alone. */
  noteGivenWeights(): void {
    this.#hasGivenWeights = true;
  }

  addStep(infos: readonly VecInfo[], dones: readonly boolean[]): void {
    const isWritten = this.logger.writers.length > 0;
    for (let env = 0; env < dones.length; env++) {
      if (isWritten) this.#stepInfos.add(infos[env]);
      if (!dones[env]) continue;
      const info = infos[env];
      if (info.episode) this.#episodes.add(info.episode, info);
      if (isWritten) this.#finalInfos.add(info);
    }
  }

  addUpdate(metrics: UpdateMetrics | undefined, logInterval: number): void {
    this.#metrics = metrics;
    this.#isRowDue = ++this.#iterations % logInterval === 0;
  }

  dumpIfDue(): void {
    if (this.#noted) this.#noteChanges();
    if (this.#isRowDue) this.dumpProgress();
  }

  /** Writes a row, unless nothing has happened since the last one. */
  dumpProgress(): void {
    const timestep = this.#model.numTimesteps;
    if (timestep === this.#dumpedTimestep && !this.#metrics) return;
    if (this.logger.writers.length > 0) this.#recordProgress(timestep);
    this.#metrics = undefined;
    this.#isRowDue = false;
    this.#dumpedTimestep = timestep;
    this.logger.dump(timestep);
  }

  /** Ends a `learn` call. Files are only open while they are written, so nothing is left held. */
  async close(): Promise<void> {
    this.#earlierSeconds += this.#secondsOfCall();
    this.#start = undefined;
    try {
      this.logger.dump();
      this.logger.flush();
      await Backlog.catchUp();
    } finally {
      this.#noted = undefined;
      this.#files.close();
    }
  }

  /** Flushes first, so that a run resumed from this state finds every earlier row. */
  getState(): Serializable {
    this.dumpIfDue();
    this.logger.flush();
    return {
      episodes: this.#episodes.getState(),
      iterations: this.#iterations,
      seconds: this.#earlierSeconds + this.#secondsOfCall(),
      files: this.#files.getState(),
      lineage: lineageOf(this.#model).getState(),
    } satisfies LogState;
  }

  setState(state: Serializable): void {
    if (!isLogState(state)) {
      throw new CheckpointError("The model file is damaged: the state of its logs is not valid.");
    }
    const { episodes, iterations, seconds, files, lineage } = state;
    lineageOf(this.#model).setState(lineage);
    this.#isLoaded = true;
    this.#files.setState(files);
    this.#episodes.setState(episodes);
    this.#iterations = iterations;
    this.#earlierSeconds = seconds;
  }

  #noteStart(end: number): void {
    const { numTimesteps } = this.#model;
    const log = this.#files.settings!;
    const cameFromElsewhere = log.isEmpty && (this.#isLoaded || numTimesteps > 0);
    const hasOtherWeights = cameFromElsewhere || this.#hasGivenWeights;
    this.#hasGivenWeights = false;
    this.#noteSettings({
      ...(end > numTimesteps && { timesteps: settingValue(end) }),
      ...(hasOtherWeights && { weights: checksumOfWeights(this.#model) }),
    });
  }

  #noteChanges(): void {
    const { options, origin } = this.#noted!;
    if (options !== this.#model.options || origin !== envOriginOf(this.#model))
      this.#noteSettings();
  }

  #noteSettings(more?: RunSettings): void {
    const model = this.#model;
    this.#noted = { options: model.options, origin: envOriginOf(model) };
    this.#files.settings!.note(model.numTimesteps, { ...settingsOf(model), ...more });
  }

  #recordProgress(timestep: number): void {
    const { logger } = this;
    const seconds = this.#secondsOfCall();
    this.#episodes.recordTo(logger);
    logger.record("time/episodes", this.#model.numEpisodes);
    logger.record("time/fps", Math.round((timestep - (this.#start?.timestep ?? 0)) / seconds));
    logger.record("time/iterations", this.#iterations);
    logger.record("time/time_elapsed", Math.round((this.#earlierSeconds + seconds) * 1e3) / 1e3);
    logger.record(TIMESTEP_KEY, timestep);
    for (const name in this.#metrics) {
      const value = this.#metrics[name];
      if (value !== undefined) logger.record(keyOf(name), value);
    }
    this.#recordMore?.(logger);
    this.#stepInfos.recordTo(logger);
    this.#finalInfos.recordTo(logger);
  }

  #secondsOfCall(): number {
    return this.#start ? (performance.now() - this.#start.time) / 1000 : 0;
  }
}

function hyperparametersOf(model: Model): object {
  const { algorithm, policyName: policy, options, seed } = model;
  const env = model.getEnv();
  const { normalize, stack } = env ? transformLayersOf(env) : {};
  const task = {
    env: env?.envId,
    nEnvs: env?.numEnvs,
    normalize: normalize ? true : options.normalize,
    frameStack: stack?.nStack,
  };
  const logOptions = { verbose: undefined, tensorboardLog: undefined, logDir: undefined };
  return { algorithm, policy, ...options, ...task, seed, ...logOptions };
}

function checksumOfWeights(model: Model): string {
  const arrays = Object.values(model.getParameters()).map(({ data }) => data);
  return arrays.reduce((sum, data) => crc32(data, sum), 0).toString(16);
}

function isLogState(state: unknown): state is LogState {
  const { episodes, iterations, seconds, files, lineage } = Object(state) as LogState;
  const areNumbers = (list: unknown): boolean =>
    Array.isArray(list) && list.every((item) => typeof item === "number");
  const lists = [episodes?.rewards, episodes?.lengths, episodes?.successes, [iterations, seconds]];
  if (!lists.every(areNumbers)) return false;
  if (lineage !== undefined && !isLineage(lineage)) return false;
  if (files === undefined) return true;
  // A file must not steer the logs out of the folder that the options name.
  return (
    allows(FILE_NAME, files?.subfolder) &&
    /._\d+$/s.test(files.subfolder) &&
    files.marks instanceof Object &&
    Object.values(files.marks).every((mark) =>
      Object.values(mark ?? [NaN]).every((n) => allows(WHOLE, n)),
    )
  );
}

const metricKeys = new Map([["explorationRate", "rollout/exploration_rate"]]);

/** Stable-Baselines3's key for a metric: `approxKl` is `train/approx_kl`. */
export function keyOf(metric: string): string {
  let key = metricKeys.get(metric);
  if (key === undefined) {
    key = `train/${metric.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}`;
    metricKeys.set(metric, key);
  }
  return key;
}
