import { maskedChoices } from "../../core/acting/action-masks.js";
import { EnvError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import type { Serializable } from "../../core/serializable.js";
import { andThen, isThenable } from "../../core/and-then.js";
import { emitWarning } from "../../host/platform.js";
import { copyData, packState, unpackState } from "../../core/copy-data.js";
import { EnvFields, type Change, type Restored } from "./env-fields.js";
import { findMembers } from "./env-members.js";
import { findDifference, findReplaced, historyOf, readStart } from "./env-start.js";
import type { EnvHistory, EnvStart } from "./env-start.js";
import {
  checkInfo,
  checkMaskMethod,
  checkResetResult,
  checkStepResult,
  writeMask,
  writeObservation,
} from "./env-results.js";
import type { Awaitable, Env, Frame, Info, ResetOptions } from "../env.js";
import { findInstance } from "./state-instances.js";
import { STARTED, TERMINATED, TRUNCATED, now } from "./step-buffers.js";
import type { RowState, StepBuffers } from "./step-buffers.js";
import type { EpisodeStats, VecInfo } from "../vec-env.js";

const NEW_EPISODE: EpisodeStats = { reward: 0, length: 0, seconds: 0 };

/** An env in mid-episode. */
export type SlotState = RowState & { env: Serializable; start?: EnvStart };

/** What a VecEnv can ask of single envs, wherever they run. */
export type SlotCommands = Pick<
  EnvSlot,
  | "reset"
  | "envMethod"
  | "getAttr"
  | "setAttr"
  | "restoreAttr"
  | "findDifference"
  | "render"
  | "getState"
  | "setState"
  | "setRow"
  | "close"
>;

/**
 * One env and its row of the step buffers. All VecEnvs step their envs through this class: it
 * checks what the env returns, keeps the episode's statistics and begins the next episode.
 */
export class EnvSlot {
  readonly #env: Env;
  readonly #buffers: StepBuffers;
  readonly #row: number;
  readonly #autoReset: boolean;
  readonly #mask: Uint8Array;
  readonly #choices: number[];
  readonly #fields: EnvFields;
  readonly #history: EnvHistory;
  #hasCheckedState = false;

  constructor(env: Env, buffers: StepBuffers, row: number, autoReset: boolean) {
    const { maskSize, actionSpace } = buffers.spec;
    this.#env = env;
    this.#fields = new EnvFields(env);
    this.#history = historyOf(env);
    this.#buffers = buffers;
    this.#row = row;
    this.#autoReset = autoReset;
    this.#mask = buffers.masks.subarray(row * maskSize, (row + 1) * maskSize);
    this.#choices = maskSize > 0 ? maskedChoices(actionSpace) : [];
  }

  /** Plays the action in this env's row. Gives no promise unless the env does, and no empty info. */
  step(): Awaitable<VecInfo | undefined> {
    const buffers = this.#buffers;
    if (buffers.isFinished(this.#row)) {
      buffers.rewards[this.#row] = 0;
      return undefined;
    }
    this.#history.hasStepped = true;
    const result = this.#env.step(buffers.spec.actionSpace.read(buffers.actions, this.#row));
    return isThenable(result) ? this.#recordStepLater(result) : this.#recordStep(result);
  }

  reset(options: ResetOptions): Awaitable<Info | undefined> {
    this.#buffers.flags[this.#row] = 0;
    return andThen(this.#env.reset(copyData(options)), (result) => {
      const info = this.#recordReset(result);
      // An env may first set its fields in reset().
      checkMaskMethod(this.#env);
      return andThen(this.#noteStart(options, result.observation), () => info);
    });
  }

  envMethod(
    name: string,
    args: readonly unknown[],
  ): Promise<{ value: unknown; changes: Change[] }> {
    return this.#fields.call(name, args);
  }

  async getAttr(name: string): Promise<unknown> {
    return copyData(await findMembers(this.#env, name).get(name));
  }

  setAttr(name: string, value: unknown): Promise<Omit<Change, "value">> {
    return this.#fields.set(name, value);
  }

  restoreAttr(change: Change): Promise<Restored> {
    return this.#fields.restore(change);
  }

  /** Says how this env differs from the one that gave `state`, if it does. It may reset the env. */
  async findDifference(
    { start, env }: SlotState,
    trustsObservation: boolean,
  ): Promise<string | undefined> {
    if (start) return findDifference(this.#env, start, env, trustsObservation);
    const replaced = await findReplaced(this.#env, env);
    if (replaced && this.#row === 0) warnOfReplaced(replaced);
    return undefined;
  }

  async render(): Promise<Frame | undefined> {
    return copyData(await this.#env.render?.(), "copy") ?? undefined;
  }

  async getState(): Promise<SlotState | undefined> {
    if (!this.#env.getState || !this.#env.setState) return undefined;
    const state = (await this.#env.getState()) as Serializable;
    if (this.#row === 0 && !this.#hasCheckedState) {
      this.#hasCheckedState = true;
      // Not an error, which would end a run that may never be resumed.
      const instance = findInstance(state);
      if (instance?.isLost) emitWarning(instance.advice, "getState");
    }
    const env = packState(state);
    const { start } = this.#history;
    this.#history.hasStepped = false;
    if (env === undefined) return undefined;
    return { env, ...this.#buffers.readRow(this.#row), ...(start && { start }) };
  }

  async setState(state: SlotState): Promise<void> {
    if (!this.#env.setState) throw new EnvError("It has no setState().");
    await this.#env.setState(unpackState(state.env));
    this.setRow(state);
    this.#history.start = state.start ?? this.#history.start;
  }

  /** Restores what is known about the env's episode, but not the env. */
  setRow({ observation, flags, episode }: RowState): void {
    if (![flags, episode.reward, episode.length, episode.seconds].every(Number.isFinite)) {
      throw new EnvError(`The saved episode ${inspect(episode)} is damaged.`);
    }
    this.#writeObservation(observation);
    this.#buffers.flags[this.#row] = flags;
    this.#writeEpisode(episode);
    this.#writeMask();
  }

  async close(): Promise<void> {
    await this.#env.close?.();
  }

  async #recordStepLater(result: Promise<unknown>): Promise<VecInfo | undefined> {
    return this.#recordStep(await result);
  }

  #recordStep(result: unknown): Awaitable<VecInfo | undefined> {
    checkStepResult(result);
    const buffers = this.#buffers;
    const row = this.#row;
    const flags = (result.terminated ? TERMINATED : 0) | (result.truncated ? TRUNCATED : 0);
    this.#writeObservation(result.observation);
    buffers.rewards[row] = result.reward;
    buffers.episodeRewards[row] += result.rawReward ?? result.reward;
    buffers.episodeLengths[row] += 1;
    buffers.flags[row] = flags;
    const info = copyInfo(result.info);
    if (flags !== 0) return this.#endEpisode(info, !!result.episodeContinues && !result.truncated);
    this.#writeMask();
    return info;
  }

  /** If the episode `continues`, as after a lost life, its statistics outlast the reset. */
  #endEpisode(stepInfo: Info | undefined, continues: boolean): Awaitable<VecInfo> {
    const { observation, episode } = this.#buffers.readRow(this.#row);
    const info: VecInfo = stepInfo ?? {};
    const keepsStatistics = continues && this.#autoReset;
    info.terminalObservation = observation;
    if (this.#choices.length > 0 && this.#buffers.flags[this.#row] === TRUNCATED)
      this.#addTerminalMask(info);
    if (!keepsStatistics) info.episode = episode;
    if (!this.#autoReset) {
      this.#writeMask();
      return info;
    }
    return andThen(this.#beginEpisode(), (resetInfo) => {
      if (keepsStatistics) this.#writeEpisode(episode);
      if (resetInfo) info.resetInfo = resetInfo;
      return info;
    });
  }

  #beginEpisode(): Awaitable<Info | undefined> {
    return andThen(this.#env.reset({}), (result) => this.#recordReset(result));
  }

  /** The first reset that can be repeated is the one to know the env by. */
  #noteStart({ seed, options }: ResetOptions, observation: unknown): Awaitable<void> {
    const history = this.#history;
    const isKnown = history.start && (history.start.seed !== undefined || seed === undefined);
    if (isKnown || options || !this.#env.getState || !this.#env.setState) return;
    return readStart(this.#env, seed, observation).then((start) => void (history.start = start));
  }

  #recordReset(result: unknown): Info | undefined {
    checkResetResult(result);
    this.#writeObservation(result.observation);
    this.#writeEpisode(NEW_EPISODE);
    this.#buffers.flags[this.#row] |= STARTED;
    this.#writeMask();
    return copyInfo(result.info);
  }

  #writeEpisode({ reward, length, seconds }: EpisodeStats): void {
    this.#buffers.episodeRewards[this.#row] = reward;
    this.#buffers.episodeLengths[this.#row] = length;
    this.#buffers.episodeTimes[this.#row] = now() - seconds;
  }

  #writeObservation(observation: unknown): void {
    const { spec, observations } = this.#buffers;
    writeObservation(observation, spec.observationSpace, observations, this.#row);
  }

  /** A value is bootstrapped from where an episode was cut, and must count only allowed actions. */
  #addTerminalMask(info: VecInfo): void {
    const mask = new Uint8Array(this.#mask.length);
    try {
      writeMask(this.#env.actionMask?.(), this.#choices, mask);
      info.terminalActionMask = mask;
    } catch {
      // An env owes no mask once its episode is over.
    }
  }

  #writeMask(): void {
    if (this.#choices.length === 0) return;
    // A finished game has no legal move, but a policy must still be able to choose one for its row.
    if (this.#buffers.isFinished(this.#row)) this.#mask.fill(1);
    else writeMask(this.#env.actionMask?.(), this.#choices, this.#mask);
  }
}

function warnOfReplaced(difference: string): void {
  emitWarning(
    `The env that you gave is not as the saved one was: ${difference}. This file does not say ` +
      `whether training changed that value, so the run goes on with the saved one. To train on ` +
      `the env as you gave it, load with forceReset: true.`,
    "load",
  );
}

export function copyInfo(info: unknown): Info | undefined {
  if (info === undefined || info === null) return undefined;
  checkInfo(info);
  if (Object.keys(info).length === 0) return undefined;
  const copy = copyData(info as Info, "copy");
  if (!("episode" in copy)) return copy;
  // Everything downstream takes `episode` for the end of one, so an env's own makes way.
  const { episode: envEpisode, ...rest } = copy;
  return { ...rest, envEpisode };
}
