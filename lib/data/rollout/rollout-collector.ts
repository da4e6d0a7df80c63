import { Batch, andThen, copyInto, findNonFinite } from "../../../core/index.js";
import type { Random, Serializable } from "../../../core/index.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { VecStepResult } from "../../../vec-env/vec-env.js";
import { actionSize, writeEnvActions } from "../../../core/acting/env-actions.js";
import { PolicyInputs } from "../../acting/input-slots.js";
import { RunningMemory } from "../../acting/running-memory.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { readAll, tf, writeAll, type Program, type Slot } from "../../../compiler/index.js";
import { downloadAll, uploadAll } from "../../../compiler/transfer.js";
import { allFinite, divergenceError, observationError } from "../../training/divergence.js";
import type { SavedState } from "../../storage/saved-state.js";
import { noiseFrom, type Noise } from "../../../core/acting/noise.js";
import type { Sample } from "../../../policies/policy.js";
import type { Collector, FeedSetup } from "../data-source.js";
import { explorationRateOf } from "../epsilon.js";

export interface CollectorOptions {
  readonly gamma: number;
  readonly gaeLambda?: number;
  readonly sdeSampleFreq?: number;
}
export type CollectorSetup = FeedSetup<CollectorOptions>;
type Outputs = Readonly<Record<"actions" | "logProbs" | "values", Slot<"float32">>> & {
  readonly state?: Slot;
};

/** Fills a rollout buffer. One program samples actions and gives every value that GAE needs. */
export class RolloutCollector implements Collector {
  /** Whether the network gives values. Without them, returns end where the rollout does. */
  hasValues = false;
  readonly #setup: CollectorSetup;
  readonly #rollout: RolloutBuffer;
  readonly #noiseSource: Noise;
  readonly #random: Random;
  /** Between steps, the observations that the envs last gave. */
  protected readonly inputs: PolicyInputs;
  /** Among many agents: the rows of those that act on them. */
  protected acting: Uint8Array | undefined;
  protected readonly memory: RunningMemory | undefined;
  readonly #noise: Slot<"float32">;
  readonly #outputs: Outputs;
  readonly #outputList: readonly Slot[];
  readonly #program: Program;
  readonly #envActions: Batch;
  #finalObservations: Batch | undefined;

  constructor(setup: CollectorSetup, rollout: RolloutBuffer) {
    const { engine, policy, parameters, nEnvs } = setup;
    const epsilon = explorationRateOf(setup.options, setup.progress);
    this.#setup = setup;
    this.#rollout = rollout;
    this.#noiseSource =
      epsilon && "rate" in policy.noise
        ? noiseFrom({
            size: policy.noise.size,
            normal: [],
            get rate() {
              return epsilon();
            },
          })
        : policy.noise;
    this.#random = setup.random.get("actions");
    this.#envActions = new Batch(policy.actionSpace, nEnvs);
    this.inputs = new PolicyInputs(engine, policy, nEnvs, setup.masked);
    const { memory } = this.inputs.slots;
    this.memory = memory && new RunningMemory(engine, memory);
    this.#noise = engine.slot([nEnvs, policy.noise.size]);
    // A run for values alone reads the noise too, and the logarithm of 0 is not a number to meet.
    this.#noise.data.fill(0.5);
    this.#noise.upload();
    this.#outputs = {
      actions: engine.slot([nEnvs, actionSize(policy.actionSpace)]),
      logProbs: engine.slot([nEnvs]),
      values: engine.slot([nEnvs]),
      ...(this.memory && { state: this.memory.next }),
    };
    this.#outputList = Object.values(this.#outputs);
    this.#program = engine.record((access) => {
      const { flat, input, noise } = readAll(access, {
        flat: parameters.slot,
        input: this.inputs.slots,
        noise: this.#noise,
      });
      const sample: Sample = (policy.collect ?? policy.act)(parameters.unpack(flat), input, noise);
      const { logProbs = tf.zeros([nEnvs]), values = tf.zeros([nEnvs]) } = sample;
      this.hasValues = !!sample.values;
      writeAll(access, this.#outputs, { ...sample, logProbs, values });
    });
  }

  get hasBegun(): boolean {
    return this.stepsTaken > 0;
  }

  get isFull(): boolean {
    return this.#rollout.position === this.#rollout.nSteps;
  }

  observe(observations: Batch): void {
    this.acting = observations.acting;
    this.inputs.write(observations, observations.actionMasks, 0, observations.size);
  }

  act(): Awaitable<Batch> {
    const noise = this.#noiseSource;
    if (!noise.isHeld || this.#isDrawDue()) {
      noise.fill(this.#noise.data, this.#random);
      this.#noise.upload();
    }
    return andThen(this.#run(), this.#storeActions);
  }

  store(result: VecStepResult): Awaitable<void> {
    const { rewards, dones, nEnvs, position } = this.#rollout;
    let hasTimeLimit = false;
    for (let env = 0, row = position * nEnvs; env < nEnvs; env++, row++) {
      rewards[row] = result.rewards[env];
      dones[row] = result.dones[env] ? 1 : 0;
      hasTimeLimit ||= hitTimeLimit(result, env);
    }
    this.#rollout.storeOutcome(result);
    this.#rollout.position++;
    this.memory?.advance(this.acting);
    return hasTimeLimit ? this.#bootstrapTimeLimits(result) : this.#observeResult(result);
  }

  async cutEpisodes(): Promise<void> {
    if (this.hasBegun) {
      await this.#run();
      const { dones, nEnvs, position } = this.#rollout;
      for (let env = 0; env < nEnvs; env++) {
        if (!dones[(position - 1) * nEnvs + env]) this.truncate(env);
      }
    }
    this.memory?.setStarts(true);
  }

  finish(): Awaitable<void> {
    return andThen(this.#run(), this.#finishRollout);
  }

  getState(): Serializable {
    const inputs = this.inputs.list.map((slot, i) => [`input${i}`, slot.data.slice()] as const);
    return {
      rollout: this.#rollout.getState(),
      latest: this.hasBegun ? Object.fromEntries(inputs) : undefined,
      memory: this.memory?.getState(),
      noise: this.#holdsNoise ? this.#noise.data.slice() : undefined,
    };
  }

  setState(saved: SavedState): void {
    this.#rollout.setState(saved.part("rollout"));
    this.memory?.setState(saved.part("memory"));
    if (!this.hasBegun) return;
    if (this.#holdsNoise) saved.copyInto("noise", this.#noise.data);
    this.inputs.list.forEach((slot, i) => saved.part("latest").copyInto(`input${i}`, slot.data));
    uploadAll([...this.inputs.list, this.#noise]);
  }

  /** The envs' steps in this rollout. */
  protected get stepsTaken(): number {
    return this.#rollout.position;
  }

  get #holdsNoise(): boolean {
    return this.hasBegun && this.#setup.policy.noise.isHeld === true;
  }

  /** Held noise is drawn as a rollout begins, and then every `sdeSampleFreq` steps. */
  #isDrawDue(): boolean {
    const position = this.stepsTaken;
    const { sdeSampleFreq = -1 } = this.#setup.options();
    return position === 0 || (sdeSampleFreq > 0 && position % sdeSampleFreq === 0);
  }

  #observeResult({ observations, dones }: VecStepResult): void {
    this.observe(observations);
    this.memory?.setStarts(observations.acting ? observations.episodeStarts! : dones);
  }

  #run(): Promise<unknown> | undefined {
    this.#setup.parameters.refresh();
    this.#program.run();
    return downloadAll(this.#outputList);
  }

  readonly #storeActions = (): Batch => {
    const { actions, logProbs, values } = this.#outputs;
    const { slots, inputs, nEnvs, position } = this.#rollout;
    for (let i = 0; i < inputs.list.length; i++) {
      const { data } = this.inputs.list[i];
      copyInto(inputs.list[i].data, data, position * data.length);
    }
    if (this.memory) this.#rollout.storeMemory(this.memory.slots);
    if (!allFinite(logProbs.data) || !allFinite(values.data)) {
      this.#rollout.position = 0;
      throw divergenceError("the policy's output", this.#rollout.evidence);
    }
    copyInto(slots.actions.data, actions.data, position * actions.data.length);
    copyInto(slots.oldLogProbs.data, logProbs.data, position * nEnvs);
    copyInto(slots.oldValues.data, values.data, position * nEnvs);
    writeEnvActions(actions.data, nEnvs, this.#envActions, 0);
    return this.#envActions;
  };

  readonly #finishRollout = (): void => {
    const { gamma, gaeLambda = 1 } = this.#setup.options();
    this.#rollout.lastValues.set(this.#outputs.values.data);
    this.#rollout.finish(gamma, gaeLambda);
  };

  #bootstrapTimeLimits(result: VecStepResult): Awaitable<void> {
    const { nEnvs, policy } = this.#setup;
    const finals = (this.#finalObservations ??= new Batch(policy.observationSpace, nEnvs));
    // A Q critic's value depends on which actions are allowed.
    const masks = (finals.actionMasks = result.observations.actionMasks?.slice());
    for (let env = 0; env < nEnvs; env++) {
      if (!hitTimeLimit(result, env)) continue;
      const { terminalObservation, terminalActionMask: mask } = result.infos[env];
      finals.set(env, terminalObservation);
      if (mask) masks?.set(mask, env * mask.length);
    }
    const bad = findNonFinite(finals);
    if (bad) {
      // The stored step cannot be given its value, so the rollout begins again.
      this.#rollout.position = 0;
      this.#finalObservations = undefined;
      this.#observeResult(result);
      throw observationError(bad.row, bad.what, true);
    }
    // A final observation belongs to the episode that led to it, and is valued with its memory.
    this.observe(finals);
    this.memory?.setStarts(false);
    return andThen(this.#run(), () => {
      for (let env = 0; env < nEnvs; env++) if (hitTimeLimit(result, env)) this.truncate(env);
      this.#observeResult(result);
    });
  }

  /** Ends an env's episode at the last stored step, with the value just computed for what is lost. */
  protected truncate(env: number): void {
    const { rewards, dones, nEnvs, position } = this.#rollout;
    const row = (position - 1) * nEnvs + env;
    rewards[row] += this.#setup.options().gamma * this.#outputs.values.data[env];
    dones[row] = 1;
  }
}

function hitTimeLimit(result: VecStepResult, env: number): boolean {
  return result.truncated[env] && !result.terminated[env];
}
