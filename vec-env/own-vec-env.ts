import { Batch, EnvError, OptionError, UsageError, inspect, copyValues } from "../core/index.js";
import type { Serializable, Space } from "../core/index.js";
import { COUNT, allows } from "../core/options/index.js";
import { countCalls } from "./call-counter.js";
import type { Frame, Info } from "./env.js";
import { missingMembers } from "./stepping/env-results.js";
import { SplitStep } from "./stepping/split-step.js";
import type { OwnVecEnv, VecActions, VecEnv, VecResetOptions, VecStepResult } from "./vec-env.js";

/** With these too, a VecEnv is taken to keep all of the interface's promises. */
const MEMBERS = [
  ...["autoReset", "revision", "isSeeded", "resetInfos", "stepAsync", "stepWait", "seed"],
  ...["envMethod", "getAttr", "setAttr", "render", "getState", "setState", "close"],
];
const LISTS = ["rewards", "dones", "terminated", "truncated", "infos"] as const;

const COMPLETED = new WeakMap<OwnVecEnv, VecEnv>();

/** `env` itself if it has every member of a VecEnv, and otherwise one that adds what it lacks. */
export function completeVecEnv(env: OwnVecEnv): VecEnv {
  if (MEMBERS.every((name) => name in env)) return env as VecEnv;
  if (!COMPLETED.has(env)) COMPLETED.set(env, new CompletedVecEnv(env));
  return COMPLETED.get(env)!;
}

class CompletedVecEnv implements VecEnv {
  readonly numEnvs: number;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly autoReset: boolean;
  readonly envId: string | undefined;
  /** What it wraps, if it is a wrapper too. */
  readonly venv: VecEnv | undefined;
  readonly #env: OwnVecEnv;
  readonly #calls: { readonly count: number };
  readonly #splitStep = new SplitStep();
  #episodes: { reward: number; length: number; start: number }[] = [];
  /** For the next reset, where the env has no `seed()`. */
  #seed: number | undefined;
  #isSeeded = false;

  constructor(env: OwnVecEnv) {
    const missing = missingMembers(env);
    if (!allows(COUNT, env.numEnvs)) missing.unshift("a numEnvs of 1 or more");
    if (missing.length > 0) {
      throw new OptionError(
        `${inspect(env)} is not a VecEnv: it lacks ${missing.join(", ")}. A VecEnv of your own ` +
          `needs numEnvs, observationSpace, actionSpace, reset() and step().`,
      );
    }
    this.#env = env;
    this.#calls = countCalls(env);
    this.numEnvs = env.numEnvs;
    this.observationSpace = env.observationSpace;
    this.actionSpace = env.actionSpace;
    this.autoReset = env.autoReset ?? true;
    this.envId = env.envId;
    this.venv = (env as { venv?: VecEnv }).venv;
  }

  get revision(): number {
    return this.#env.revision ?? this.#calls.count;
  }

  get provenance(): VecEnv["provenance"] {
    return this.#env.provenance;
  }

  get isSeeded(): boolean {
    return this.#env.isSeeded ?? this.#isSeeded;
  }

  get resetInfos(): Info[] {
    return this.#env.resetInfos ?? Array.from({ length: this.numEnvs }, () => ({}));
  }

  seed(seed: number): void {
    if (this.#env.seed) this.#env.seed(seed);
    else this.#seed = seed;
    this.#isSeeded = true;
  }

  async reset(options: VecResetOptions = {}): Promise<Batch> {
    if (options.seed !== undefined) this.seed(options.seed);
    const seed = this.#seed ?? options.seed;
    this.#seed = undefined;
    const observations = await this.#env.reset({ ...options, seed });
    this.#checkObservations(observations, "reset()");
    const starts = Array.from(
      { length: this.numEnvs },
      (_, i) => options.indices?.includes(i) ?? true,
    );
    this.#episodes = starts.map((isNew, i) => (isNew ? newEpisode() : this.#episodes[i]));
    observations.episodeStarts ??= starts;
    return observations;
  }

  async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.#env.step(
      actions instanceof Batch ? (actions as Batch) : Batch.from(this.actionSpace, actions),
    );
    this.#checkObservations(result?.observations, "step()");
    const wrong = LISTS.find((name) => result[name]?.length !== this.numEnvs);
    if (wrong) {
      throw new EnvError(
        `The VecEnv's step() gave ${inspect(result[wrong])} as ${wrong}, but must give one for ` +
          `each of its ${this.numEnvs} envs.`,
      );
    }
    const infos = result.infos.map((info, index) => this.#count(result, index) ?? info);
    const { observations, dones } = result;
    // The env may give the same Batch at every step.
    const batch = copyValues(observations).standFor(observations);
    batch.episodeStarts = this.autoReset ? [...dones] : dones.map(() => false);
    batch.origin = observations.origin;
    return { ...result, observations: batch, infos };
  }

  stepAsync(actions: VecActions): void {
    this.#splitStep.start(() => this.step(actions));
  }

  stepWait(): Promise<VecStepResult> {
    return this.#splitStep.finish();
  }

  async envMethod<Value>(
    name: string,
    args?: readonly unknown[],
    indices?: readonly number[],
  ): Promise<Value[]> {
    return this.#having("envMethod").envMethod(name, args, indices);
  }

  async getAttr<Value>(name: string, indices?: readonly number[]): Promise<Value[]> {
    return this.#having("getAttr").getAttr(name, indices);
  }

  async setAttr(name: string, value: unknown, indices?: readonly number[]): Promise<void> {
    return this.#having("setAttr").setAttr(name, value, indices);
  }

  async render(): Promise<Frame | undefined> {
    return this.#env.render?.();
  }

  async getState(): Promise<Serializable> {
    return this.#env.getState?.();
  }

  async setState(state: Serializable): Promise<Batch> {
    return this.#having("setState").setState(state);
  }

  async close(): Promise<void> {
    await this.#env.close?.();
  }

  /** Where an episode has ended, gives its info with the statistics. */
  #count(
    { observations, rewards, dones, terminated, infos }: VecStepResult,
    index: number,
  ): Info | undefined {
    const episode = (this.#episodes[index] ??= newEpisode());
    episode.reward += rewards[index];
    episode.length++;
    if (!dones[index]) return undefined;
    this.#episodes[index] = newEpisode();
    const info = infos[index];
    if (!this.autoReset && episode.length === 1 && info.terminalObservation === undefined)
      return info;
    if (!terminated[index] && info.terminalObservation === undefined) {
      throw new EnvError(
        `The VecEnv's step() truncated the episode of env ${index}, but its info has no ` +
          `terminalObservation. Put the episode's last observation there.`,
        { envIndex: index },
      );
    }
    const { reward, length, start } = episode;
    // Nothing is learned from what follows a true end, so any observation will do there.
    const terminalObservation = observations.at(index);
    return {
      terminalObservation,
      episode: { reward, length, seconds: (performance.now() - start) / 1000 },
      ...info,
    };
  }

  #checkObservations(given: unknown, call: string): void {
    if (given instanceof Batch && given.size === this.numEnvs) return;
    throw new EnvError(
      `The VecEnv's ${call} gave ${inspect(given)} as its observations, but must give a Batch of ` +
        `${this.numEnvs} rows, such as Batch.from(observationSpace, rows).`,
    );
  }

  #having(name: keyof VecEnv): VecEnv {
    if (this.#env[name]) return this.#env as VecEnv;
    throw new UsageError(`${name}() was called, but this VecEnv has none. Give it that method.`);
  }
}

function newEpisode(): { reward: number; length: number; start: number } {
  return { reward: 0, length: 0, start: performance.now() };
}
