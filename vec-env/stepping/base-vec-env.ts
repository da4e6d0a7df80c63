import type { Wrapping } from "../../core/acting/wrapping.js";
import { OptionError, UsageError, copyData, isThenable } from "../../core/index.js";
import type { Batch, Serializable, Space } from "../../core/index.js";
import {
  ANYTHING,
  BOOLEAN,
  WHOLE,
  checkKnownOptions,
  checkOption,
} from "../../core/options/index.js";
import { Attributes } from "./attributes.js";
import { runOnEnvs, settleAll, resolveIndices } from "./env-group.js";
import type { Call, Command, CommandResult, EnvGroup, GroupInfos } from "./env-group.js";
import { distinctProvenance, type EnvKind } from "./env-kind.js";
import type { SlotState } from "./env-slot.js";
import type { Awaitable, Frame, Info } from "../env.js";
import { noteAttribute } from "../sources/env-origin.js";
import { checkSameSpec } from "./local-group.js";
import { emptyObservations, emptyResult, readObservations, readStep } from "./read-results.js";
import { registerResumeHooks } from "./resuming.js";
import { SplitStep } from "./split-step.js";
import type { EnvSpec } from "./step-buffers.js";
import { tileFrames } from "../rendering/tile-frames.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../vec-env.js";
import { checkState, identitiesOf, type VecEnvState } from "./vec-env-state.js";
import { sharedWrapping } from "../wrappers/env/record-wrappers.js";
import { ActionWriter } from "./write-actions.js";
import { manyAgents } from "./env-results.js";

/** The options that every kind of VecEnv takes. */
export interface VecEnvOptions {
  /**
   * Whether a finished env resets itself (the default). If not, it stays as it ended, with reward
   * 0, until `reset({ indices })`.
   */
  autoReset?: boolean;
  /** The id to report as `envId`. Envs made from an id have it already. */
  envId?: string;
}

/** Set by those who take the results of packed worlds apart again. */
export const TAKES_WORLDS = Symbol("takes worlds");

export const VEC_ENV_OPTIONS = { autoReset: BOOLEAN, envId: ANYTHING };

/** The public face of all three VecEnvs, which differ only in where their groups of envs run. */
export abstract class BaseVecEnv implements VecEnv {
  readonly numEnvs: number;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly autoReset: boolean;
  readonly envId: string | undefined;
  readonly provenance: readonly Serializable[];
  /** The envs' wrappers that change observations or actions, which a model remembers. */
  readonly wrapping: Wrapping;
  /** @internal Present if the envs are packed worlds. */
  readonly worldRoles: EnvKind["worldRoles"];

  readonly #groups: readonly EnvGroup[];
  readonly #spec: EnvSpec;
  readonly #actions: ActionWriter;
  readonly #attributes: Attributes;
  readonly #groupInfos: Awaitable<GroupInfos>[];
  readonly #resetInfos: Info[];
  #seeds: (number | null)[];
  #isSeeded = false;
  #revision = 0;
  /** Why the envs cannot step, if they cannot. */
  #needsReset: string | undefined = "The envs have not been reset yet";
  /** The unfinished call that moves the envs, if any. */
  #moving: string | undefined;
  /** The end of the calls in progress. Each waits for those before it. */
  #queue: Promise<void> | undefined;
  readonly #splitStep = new SplitStep();
  #closing: Promise<void> | undefined;
  #spare: VecStepResult | undefined;

  /**
   * Lets `env` refill a result that it gave, and that nothing will read again. With a cheap env,
   * making the arrays anew takes a third of a step. It does nothing if other code saw the result.
   */
  static recycle(env: VecEnv, result: VecStepResult): void {
    if (#spare in env && env.step === BaseVecEnv.prototype.step) env.#spare = result;
  }

  protected constructor(groups: readonly EnvGroup[], options: VecEnvOptions) {
    const { autoReset = true, envId } = options;
    this.worldRoles = groups[0].kinds[0].worldRoles;
    if (this.worldRoles && !(TAKES_WORLDS in options)) throw manyAgents();
    if (this.worldRoles && !autoReset)
      throw new OptionError("Worlds of many agents reset themselves. Leave out autoReset: false.");
    this.#groups = groups;
    this.#spec = groups[0].buffers.spec;
    for (const { buffers, first } of groups) checkSameSpec(this.#spec, 0, buffers.spec, first);
    this.numEnvs = groups.reduce((sum, { buffers }) => sum + buffers.count, 0);
    this.observationSpace = this.#spec.observationSpace;
    this.actionSpace = this.#spec.actionSpace;
    this.autoReset = autoReset;
    this.envId = envId;
    this.provenance = distinctProvenance(
      groups.flatMap(({ kinds }) => kinds.map((kind) => kind.provenance)),
    );
    this.wrapping = sharedWrapping(groups.flatMap(({ kinds }) => kinds.map((k) => k.wrapping)));
    this.#actions = new ActionWriter(this.actionSpace, groups, this.numEnvs);
    this.#groupInfos = groups.map(() => undefined);
    this.#resetInfos = Array.from({ length: this.numEnvs }, () => ({}));
    this.#seeds = new Array<null>(this.numEnvs).fill(null);
    this.#attributes = new Attributes(this.numEnvs);
    registerResumeHooks(this, {
      attributes: this.#attributes,
      restoreAttr: async (index, change) => (await this.#ask("restoreAttr", [index], [change]))[0],
      findDifference: (state, trustsObservation) => this.#findDifference(state, trustsObservation),
    });
  }

  get revision(): number {
    return this.#revision;
  }

  get isSeeded(): boolean {
    return this.#isSeeded;
  }

  get resetInfos(): Info[] {
    return [...this.#resetInfos];
  }

  seed(seed: number): void {
    checkOption("seed()", "seed", seed, WHOLE);
    this.#seeds = this.#seeds.map((_, index) => seed + index);
    this.#isSeeded = true;
    this.actionSpace.seed(seed);
  }

  async reset(given: VecResetOptions = {}): Promise<Batch> {
    checkKnownOptions("reset()", given, ["indices", "seed", "options"]);
    this.#checkIdle("reset()");
    const indices = this.#resolveIndices(given.indices);
    const options = copyData(given.options);
    if (Array.isArray(options) && options.length !== indices.length) {
      throw new OptionError(
        `reset() was given ${options.length} sets of options for ${indices.length} envs. ` +
          `Give one for each, or one object for all.`,
      );
    }
    if (indices.length < this.numEnvs) this.#checkReady("reset({ indices })");
    if (given.seed !== undefined) this.seed(given.seed);

    const seeds = this.#seeds;
    return this.#move("reset()", async () => {
      const infos = await runOnEnvs(this.#groups, "reset", indices, (index, position) => {
        const own = (Array.isArray(options) ? options[position] : options) as Info | undefined;
        const seed = seeds[index];
        return [{ ...(seed !== null && { seed }), ...(own && { options: own }) }];
      });
      indices.forEach((index, position) => {
        seeds[index] = null;
        this.#resetInfos[index] = infos[position] ?? {};
      });
      return this.#readObservations();
    });
  }

  step(actions: VecActions): Promise<VecStepResult> {
    try {
      return this.#step("step()", actions, true);
    } catch (error) {
      return Promise.reject(error as Error);
    }
  }

  stepAsync(actions: VecActions): void {
    this.#splitStep.start(() => this.#step("stepAsync()", actions, false));
  }

  stepWait(): Promise<VecStepResult> {
    return this.#splitStep.finish();
  }

  async envMethod<Value = unknown>(
    name: string,
    args: readonly unknown[] = [],
    indices?: readonly number[],
  ): Promise<Value[]> {
    checkOption("envMethod()", "its arguments", args, { type: "array", title: "them in an array" });
    const chosen = this.#resolveIndices(indices);
    const answers = await this.#ask("envMethod", chosen, [name, copyData(args)]);
    return answers.map(({ value, changes }, position) => {
      for (const change of changes) this.#attributes.note(chosen[position], change);
      return value as Value;
    });
  }

  async getAttr<Value = unknown>(name: string, indices?: readonly number[]): Promise<Value[]> {
    return this.#ask("getAttr", indices, [name]) as Promise<Value[]>;
  }

  async setAttr(name: string, value: unknown, indices?: readonly number[]): Promise<void> {
    const [chosen, copy] = [this.#resolveIndices(indices), copyData(value)];
    const changes = await this.#ask("setAttr", chosen, [name, copy]);
    changes.forEach((change, i) => this.#attributes.note(chosen[i], { ...change, value: copy }));
    noteAttribute(this, name, value, indices);
  }

  async render(): Promise<Frame | undefined> {
    return tileFrames(await this.#ask("render", undefined, []));
  }

  async getState(): Promise<Serializable> {
    this.#checkOpen("getState()");
    return this.#enqueue(async (): Promise<VecEnvState | undefined> => {
      const envs = this.#needsReset
        ? null
        : await runOnEnvs(this.#groups, "getState", this.#resolveIndices(), () => []);
      if (envs?.includes(undefined)) return undefined;
      return {
        ...identitiesOf(this.#groups),
        envs: envs as SlotState[] | null,
        seeds: [...this.#seeds],
        isSeeded: this.#isSeeded,
      };
    });
  }

  async setState(state: Serializable): Promise<Batch> {
    this.#checkIdle("setState()");
    checkState(state, identitiesOf(this.#groups));
    const { envs, seeds, isSeeded } = copyData(state);
    this.#seeds = seeds;
    this.#isSeeded = isSeeded;
    if (!envs) return this.reset();
    return this.#move("setState()", async () => {
      await runOnEnvs(this.#groups, "setState", this.#resolveIndices(), (index) => [envs[index]]);
      return this.#readObservations();
    });
  }

  async close(): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {});
    this.#closing = settleAll(this.#groups.map((group) => group.close())).then(() => {});
    return this.#closing;
  }

  async #findDifference(
    state: Serializable,
    trustsObservation: boolean,
  ): Promise<string | undefined> {
    this.#checkIdle("setState()");
    checkState(state, identitiesOf(this.#groups));
    const { envs } = state;
    if (!envs) return undefined;
    return this.#move("reset()", async () => {
      // Finding a difference takes several resets, and the first env's mostly settles it.
      const all = this.#resolveIndices();
      for (const indices of [all.slice(0, 1), all.slice(1)]) {
        const found = await runOnEnvs(this.#groups, "findDifference", indices, (index) => [
          envs[index],
          trustsObservation,
        ]);
        const position = found.findIndex((difference) => difference !== undefined);
        if (position >= 0) return `in env ${indices[position]}, ${found[position]}`;
      }
      return undefined;
    });
  }

  #step(call: string, actions: VecActions, mayBlock: boolean): Promise<VecStepResult> {
    this.#checkIdle(call);
    this.#checkReady(call);
    this.#actions.write(actions);
    this.#attributes.steps++;
    if (this.#queue) return this.#move(call, () => this.#advance(false));

    // A step that ends at once, as most do, skips the queue and its promises.
    const result = this.#advance(mayBlock);
    if (isThenable(result)) return this.#move(call, () => result);
    this.#revision++;
    return Promise.resolve(result);
  }

  #advance(mayBlock: boolean): Awaitable<VecStepResult> {
    const groups = this.#groups;
    const infos = this.#groupInfos;
    let mustWait = false;
    for (let i = 0; i < groups.length; i++) groups[i].startStep();
    for (let i = 0; i < groups.length; i++) {
      infos[i] = groups[i].finishStep(mayBlock && !mustWait);
      mustWait ||= isThenable(infos[i]);
    }
    return mustWait ? this.#readStepLater() : this.#readStep(infos as GroupInfos[]);
  }

  async #readStepLater(): Promise<VecStepResult> {
    return this.#readStep(await settleAll(this.#groupInfos));
  }

  #readStep(infos: GroupInfos[]): VecStepResult {
    const result = this.#spare ?? emptyResult(this.#spec, this.numEnvs);
    this.#spare = undefined;
    return readStep(this.#groups, infos, result);
  }

  #readObservations(): Batch {
    return readObservations(this.#groups, emptyObservations(this.#spec, this.numEnvs));
  }

  /** Runs a call that moves the envs. If it fails, some have moved and some have not. */
  #move<Value>(call: string, task: () => Awaitable<Value>): Promise<Value> {
    this.#moving = call;
    this.#revision++;
    return this.#enqueue(async () => {
      try {
        const value = await task();
        this.#needsReset = undefined;
        return value;
      } catch (error) {
        this.#needsReset = `The last ${call} failed`;
        throw error;
      } finally {
        this.#moving = undefined;
      }
    });
  }

  #ask<Name extends Command>(
    command: Name,
    given: readonly number[] | undefined,
    args: Call<Name>["args"],
  ): Promise<CommandResult<Name>[]> {
    this.#checkOpen(`${command}()`);
    const indices = this.#resolveIndices(given);
    return this.#enqueue(() => runOnEnvs(this.#groups, command, indices, () => args));
  }

  #enqueue<Value>(task: () => Promise<Value>): Promise<Value> {
    const result = this.#queue ? this.#queue.then(task) : task();
    const leave = (): void => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue: Promise<void> = (this.#queue = result.then(leave, leave));
    return result;
  }

  #resolveIndices(indices?: readonly number[]): number[] {
    return resolveIndices(indices, this.numEnvs);
  }

  #checkOpen(call: string): void {
    if (this.#closing) throw new UsageError(`${call} was called after close(). Make a new VecEnv.`);
  }

  #checkIdle(call: string): void {
    this.#checkOpen(call);
    this.#splitStep.checkNone(call);
    if (this.#moving) {
      throw new UsageError(
        `${call} was called before ${this.#moving} had finished. Await it first.`,
      );
    }
  }

  #checkReady(call: string): void {
    if (this.#needsReset) {
      throw new UsageError(`${this.#needsReset}. Await reset() of all envs before ${call}.`);
    }
  }
}
