import { actionSize, writeEnvActions } from "../../../core/acting/env-actions.js";
import { Batch, andThen, remainingFor, scheduleValue } from "../../../core/index.js";
import type { Schedule, Serializable } from "../../../core/index.js";
import { readAll, tf, type Program, type Slot } from "../../../compiler/index.js";
import { emitWarning } from "../../../host/platform.js";
import type { ActingNetwork } from "../../../policies/networks.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { VecStepResult } from "../../../vec-env/vec-env.js";
import { givenStep } from "../../../vec-env/wrappers/vec/normalized-view.js";
import { PolicyInputs, type InputSlots } from "../../acting/input-slots.js";
import { unpackParameters } from "../../parameters/parameter-slot.js";
import { countParameters, selectParameters } from "../../parameters/parameter-store.js";
import type { SavedState } from "../../storage/saved-state.js";
import { allFinite, divergenceError, type Evidence } from "../../training/divergence.js";
import type { Collector, FeedSetup } from "../data-source.js";

interface Options {
  readonly nDelta: number;
  readonly deltaStd: Schedule;
  readonly nEvalEpisodes: number;
  readonly aliveBonusOffset: number;
  readonly frozenParameters: readonly string[];
}

export interface PopulationSetup extends FeedSetup<Options> {
  readonly rawRewards: (rewards: Float64Array) => Float64Array;
}

/** What an env does in place of a trial: it is about to begin an episode, or in one that counts for nothing. */
const [FREE, SPARE] = [-1, -2];
/** Steps without the end of a trial, after which the env probably has no time limit. */
const ENDLESS = 100_000;

/**
 * Plays a generation. A *trial* is one episode of one candidate, and trial `t` is of candidate
 * `t % (2 · nDelta)`. Envs step together, so one that finds no trial left plays the unchanged weights.
 */
export class PopulationCollector implements Collector {
  readonly slots: Readonly<Record<"deltas" | "returns", Slot<"float32">>> & { input: InputSlots };
  /** `deltaStd`, as it was when the generation began. */
  std = 0;
  readonly #setup: PopulationSetup;
  readonly #inputs: PolicyInputs;
  /** For each env, a row of the deltas and what it is multiplied by. */
  readonly #directions: Slot<"float32">;
  readonly #scales: Slot<"float32">;
  readonly #actions: Slot<"float32">;
  readonly #envActions: Batch;
  readonly #program: Program;
  /** For each env, its trial, `FREE` or `SPARE`. */
  readonly #trials: Int32Array;
  /** For each trial. */
  readonly #scores: Float64Array;
  /** The trials that no env has taken, the next one last. */
  #waiting: number[] = [];
  #unfinished = 0;
  #stepsSinceEnd = 0;
  #needsDealing = true;
  hasBegun = false;

  constructor(setup: PopulationSetup) {
    const { engine, policy, parameters, nEnvs } = setup;
    const { nDelta, nEvalEpisodes } = setup.options();
    this.#setup = setup;
    this.#inputs = new PolicyInputs(engine, policy, nEnvs, setup.masked);
    this.slots = {
      input: this.#inputs.slots,
      deltas: engine.slot([nDelta, parameters.host.length]),
      returns: engine.slot([2, nDelta]),
    };
    this.#directions = engine.slot([nEnvs]);
    this.#scales = engine.slot([nEnvs, 1]);
    this.#actions = engine.slot([nEnvs, actionSize(policy.actionSpace)]);
    this.#envActions = new Batch(policy.actionSpace, nEnvs);
    this.#trials = new Int32Array(nEnvs).fill(SPARE);
    this.#scores = new Float64Array(2 * nDelta * nEvalEpisodes);
    const { actEach } = policy.networks[policy.actingName] as ActingNetwork;
    this.#program = engine.record((access) => {
      const { read, write } = access;
      const deltas = tf.gather(read(this.slots.deltas), tf.cast(read(this.#directions), "int32"));
      const rows = deltas.mul(read(this.#scales)).add(read(parameters.slot));
      const weights = unpackParameters(parameters.specs, rows);
      write(this.#actions, actEach!(weights, readAll(access, this.slots.input)).actions);
    });
  }

  get isFull(): boolean {
    return this.hasBegun && this.#unfinished === 0;
  }

  get evidence(): Evidence {
    return { rewards: this.#scores, observations: this.#inputs.list.map(({ data }) => data) };
  }

  observe(observations: Batch): void {
    this.#inputs.write(observations, observations.actionMasks, 0, observations.size);
  }

  cutEpisodes(): void {
    for (let env = 0; env < this.#trials.length; env++) this.#abandon(env);
  }

  act(): Awaitable<Batch> {
    if (!this.hasBegun) this.#beginGeneration();
    if (this.#needsDealing) this.#deal();
    this.#setup.parameters.refresh();
    this.#program.run();
    return andThen(this.#actions.download(), this.#toEnvActions);
  }

  store(result: VecStepResult): void {
    const { dones, infos, rewards: given } = givenStep(result);
    const rewards = this.#setup.rawRewards(given);
    const { aliveBonusOffset } = this.#setup.options();
    const trials = this.#trials;
    for (let env = 0; env < trials.length; env++) {
      if (trials[env] >= 0) this.#scores[trials[env]] += rewards[env] + aliveBonusOffset;
      else trials[env] = SPARE;
      if (!dones[env]) continue;
      // An episode that a failed worker cut short says nothing of its candidate.
      if (trials[env] >= 0 && infos[env].workerFault === undefined) {
        trials[env] = FREE;
        this.#unfinished--;
        this.#stepsSinceEnd = 0;
      }
      this.#abandon(env);
    }
    this.observe(result.observations);
    if (++this.#stepsSinceEnd !== ENDLESS) return;
    emitWarning(
      `${this.#setup.algorithm} learns from whole episodes, but none has ended in ${ENDLESS} steps, ` +
        `and learn() waits for them. If the env has no time limit, give it one with TimeLimit.`,
      "learn",
    );
  }

  finish(): void {
    const { returns } = this.slots;
    const { length } = returns.data;
    returns.data.fill(0);
    this.#scores.forEach((score, trial) => (returns.data[trial % length] += score));
    returns.upload();
    this.hasBegun = false;
  }

  getState(): Serializable {
    const generation = this.hasBegun && {
      std: Float64Array.of(this.std),
      deltas: this.slots.deltas.data.slice(),
      scores: this.#scores.slice(),
      waiting: Int32Array.from(this.#waiting),
    };
    return { trials: this.#trials.slice(), ...(generation && { generation }) };
  }

  /** A generation of another size is dropped, and the trials of envs that are gone are played again. */
  setState(saved: SavedState): void {
    const { deltas } = this.slots;
    const count = this.#scores.length;
    const wholeNumbers = (part: SavedState, key: string, least: number): number[] => [
      ...part.read<Int32Array>(
        key,
        `whole numbers from ${least}`,
        (list) => list instanceof Int32Array && list.every((trial) => trial >= least),
      ),
    ];
    const trials = wholeNumbers(saved, "trials", SPARE);
    const isSameEnvs = trials.length === this.#trials.length;
    const generation = saved.has("generation") ? saved.part("generation") : undefined;
    const sizeOf = (key: string): unknown => (generation?.raw(key) as Float32Array)?.length;
    this.hasBegun = sizeOf("scores") === count && sizeOf("deltas") === deltas.data.length;
    if (isSameEnvs) this.#trials.set(trials.map((t) => (t < 0 || this.hasBegun ? t : SPARE)));
    if (!generation || !this.hasBegun) return;

    const std = new Float64Array(1);
    generation.copyInto("std", std);
    generation.copyInto("scores", this.#scores);
    generation.copyInto("deltas", deltas.data);
    deltas.upload();
    this.std = std[0];
    const running = trials.filter((trial) => trial >= 0);
    this.#waiting = wholeNumbers(generation, "waiting", 0);
    const open = [...this.#waiting, ...running];
    generation.read(
      "waiting",
      `distinct trials under ${count}`,
      () => new Set(open).size === open.length && open.every((trial) => trial < count),
    );
    this.#unfinished = open.length;
    if (!isSameEnvs) for (const trial of running.reverse()) this.#requeue(trial);
  }

  #beginGeneration(): void {
    const { parameters, random, progress, policy, options } = this.#setup;
    const { deltaStd, frozenParameters } = options();
    const { deltas } = this.slots;
    this.std = scheduleValue(deltaStd, remainingFor("deltaStd", progress.remaining), "deltaStd");
    random.get("deltas").fillNormal(deltas.data);
    const frozen = selectParameters(policy.parameters, frozenParameters);
    parameters.specs.forEach((spec, i) => {
      if (!frozen.has(spec.name) && spec.trainable !== false) return;
      const size = countParameters([spec]);
      const first = countParameters(parameters.specs.slice(0, i));
      for (let at = first; at < deltas.data.length; at += parameters.host.length)
        deltas.data.fill(0, at, at + size);
    });
    deltas.upload();
    this.#unfinished = this.#scores.fill(0).length;
    this.#waiting = Array.from(this.#scores.keys()).reverse();
    this.hasBegun = this.#needsDealing = true;
  }

  /** Gives trials to the free envs, and each env its candidate. */
  #deal(): void {
    const trials = this.#trials;
    const [nDelta] = this.slots.deltas.shape;
    for (let env = 0; env < trials.length; env++) {
      if (trials[env] === FREE) trials[env] = this.#waiting.pop() ?? FREE;
      const candidate = trials[env] % (2 * nDelta);
      this.#directions.data[env] = Math.max(trials[env], 0) % nDelta;
      this.#scales.data[env] = trials[env] < 0 ? 0 : candidate < nDelta ? this.std : -this.std;
    }
    this.#directions.upload();
    this.#scales.upload();
    this.#needsDealing = false;
  }

  /** The env is at the start of an episode. Any trial that it was playing must begin again. */
  #abandon(env: number): void {
    if (this.#trials[env] >= 0) this.#requeue(this.#trials[env]);
    this.#trials[env] = FREE;
    this.#needsDealing = true;
  }

  #requeue(trial: number): void {
    this.#scores[trial] = 0;
    this.#waiting.push(trial);
  }

  readonly #toEnvActions = (): Batch => {
    const { data } = this.#actions;
    if (!allFinite(data)) throw divergenceError("the policy's output", this.evidence);
    writeEnvActions(data, this.#trials.length, this.#envActions, 0);
    return this.#envActions;
  };
}
