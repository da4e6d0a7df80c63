import { UsageError, spaceFromJson, type Serializable, type Space } from "../../../core/index.js";
import type { Frame, Info } from "../../../vec-env/env.js";
import { tileFrames } from "../../../vec-env/rendering/tile-frames.js";
import { noteAttribute, noteRecipes } from "../../../vec-env/sources/env-origin.js";
import type { EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { cloneOptions } from "../../../vec-env/sources/module-source.js";
import { Attributes } from "../../../vec-env/stepping/attributes.js";
import { registerResumeHooks } from "../../../vec-env/stepping/resuming.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import type { VecNormalizeOptions } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import type { ActorWorker } from "../local/actor-worker.js";
import type { EnvFacts } from "../local/probe-env.js";
import type { Changed, EnvCall } from "../local/protocol.js";
import { resolveIndices } from "../../../vec-env/stepping/env-group.js";

/** How workers make their envs, and what those are like. */
export interface EnvPlan {
  readonly recipe: EnvRecipe;
  readonly envId: string | undefined;
  readonly normalize: boolean | VecNormalizeOptions;
  readonly frameStack: number;
  readonly facts: EnvFacts;
}

export interface Workers {
  readonly local: readonly ActorWorker[];
  /** Whether other machines have envs of the same run. */
  readonly hasRemote: boolean;
  close(): Promise<void>;
}

/** The envs of this machine's workers, as hooks see them. They can be asked and told, but not stepped. */
export class ActorEnvs implements VecEnv {
  readonly plan: EnvPlan;
  readonly numEnvs: number;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly envId: string | undefined;
  readonly provenance: readonly Serializable[];
  readonly wrapping: EnvFacts["wrapping"];
  readonly autoReset = true;
  readonly isSeeded = true;
  readonly revision = 0;
  readonly resetInfos: Info[] = [];
  /** Set while a model has workers on these envs. */
  workers: Workers | undefined;
  /** What a new worker must set too. */
  readonly #attributes: Attributes;
  #isSetForAll = false;

  /** `earlier` are the same envs in another number. */
  constructor(plan: EnvPlan, numEnvs: number, earlier?: ActorEnvs) {
    this.plan = plan;
    this.numEnvs = numEnvs;
    this.observationSpace = spaceFromJson(plan.facts.observationSpace);
    this.actionSpace = spaceFromJson(plan.facts.actionSpace);
    this.envId = plan.envId;
    this.provenance = plan.facts.provenance;
    this.wrapping = plan.facts.wrapping;
    this.#attributes = new Attributes(numEnvs);
    if (earlier) this.#attributes.inherit(earlier.#attributes);
    // The workers are yet to start, and each checks what fits its envs.
    registerResumeHooks(this, {
      attributes: this.#attributes,
      restoreAttr: () => Promise.resolve("set"),
    });
    noteRecipes(this, [plan.recipe]);
  }

  /** The calls that give a worker's `count` envs, from `first` on, the attributes that were set. */
  attributeCalls(first: number, count: number): EnvCall[] {
    return Array.from({ length: count }, (_, row) =>
      this.#attributes.of(first + row).map((one): EnvCall =>
        // One that no env has confirmed yet must fail if it names no field.
        one.owner === undefined
          ? { method: "setAttr", args: [one.name, one.value, [row]] }
          : { method: "restoreAttr", args: [row, one] },
      ),
    ).flat();
  }

  /** For a run with other machines, whose envs would lack what was set for all. */
  checkNoneSet(): void {
    if (this.#isSetForAll) throw cannotReach("setAttr");
  }

  async envMethod<Value>(
    name: string,
    args: readonly unknown[] = [],
    indices?: readonly number[],
  ): Promise<Value[]> {
    return this.#change("envMethod", [name, args], indices);
  }

  getAttr<Value>(name: string, indices?: readonly number[]): Promise<Value[]> {
    return this.#ask("getAttr", [name], indices);
  }

  async setAttr(name: string, given: unknown, indices?: readonly number[]): Promise<void> {
    const value = cloneOptions(given);
    if (this.workers) await this.#change("setAttr", [name, value], indices);
    else
      for (const index of resolveIndices(indices, this.numEnvs))
        this.#attributes.note(index, { name, value, isGiven: true });
    this.#isSetForAll ||= !indices;
    noteAttribute(this, name, value, indices);
  }

  async render(): Promise<Frame | undefined> {
    const frames = this.#localWorkers("render").map((worker) =>
      worker.call({ method: "render", args: [] }),
    );
    return tileFrames((await Promise.all(frames)) as (Frame | undefined)[]);
  }

  /** Ends the workers. The next `learn` starts others. */
  async close(): Promise<void> {
    const { workers } = this;
    this.workers = undefined;
    await workers?.close();
  }

  getState(): Promise<Serializable> {
    return Promise.resolve(undefined);
  }

  readonly reset = (): Promise<never> => Promise.reject(cannotMove());
  readonly step = this.reset;
  readonly stepWait = this.reset;
  readonly setState = this.reset;
  readonly stepAsync = (): never => {
    throw cannotMove();
  };
  readonly seed = this.stepAsync;

  /** Makes a call that may change fields, and notes those that it did. */
  async #change<Value>(
    method: EnvCall["method"],
    args: unknown[],
    indices: readonly number[] | undefined,
  ): Promise<Value[]> {
    const answers = await this.#ask<Changed>(method, args, indices);
    // Workers step from their start.
    this.#attributes.steps = 1;
    return resolveIndices(indices, this.numEnvs).map((index, position) => {
      for (const change of answers[position].changes) this.#attributes.note(index, change);
      return answers[position].value as Value;
    });
  }

  async #ask<Value>(
    method: EnvCall["method"],
    args: unknown[],
    indices: readonly number[] | undefined,
  ): Promise<Value[]> {
    if (this.workers?.hasRemote && !indices && method !== "getAttr") throw cannotReach(method);
    const workers = this.#localWorkers(method);
    const count = this.numEnvs / workers.length;
    const answers = resolveIndices(indices, this.numEnvs).map(async (index) => {
      const call = { method, args: [...args, [index % count]] };
      return ((await workers[Math.floor(index / count)].call(call)) as Value[] | undefined)?.[0];
    });
    return (await Promise.all(answers)) as Value[];
  }

  #localWorkers(method: string): readonly ActorWorker[] {
    if (this.workers?.local.length) return this.workers.local;
    throw new UsageError(
      `${method}() needs envs on this machine, and those begin with learn(). Call it from a ` +
        `callback, or after learn().`,
    );
  }
}

function cannotReach(method: string): UsageError {
  return new UsageError(
    `${method}() cannot reach the envs on other machines. Give all envs the same options from ` +
      `the start, or pass the indices of this machine's.`,
  );
}

function cannotMove(): UsageError {
  return new UsageError(
    "These envs belong to the model's workers, which alone step and seed them. To evaluate or " +
      "play, give the env's id or module, or make others with makeVecEnv().",
  );
}
