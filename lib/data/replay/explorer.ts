import { Batch } from "../../../core/batch.js";
import type { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import type { Box, Discrete } from "../../../core/spaces/index.js";
import type { Policy } from "../../../policies/policy.js";
import { andThen } from "../../../core/and-then.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { actionSize, writeEnvActions } from "../../../core/acting/env-actions.js";
import { PolicyInputs } from "../../acting/input-slots.js";
import { RunningMemory } from "../../acting/running-memory.js";
import type { Engine, Program, Slot } from "../../../compiler/engine.js";
import { downloadAll } from "../../../compiler/transfer.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import { allFinite, divergenceError } from "../../training/divergence.js";
import type { SavedState } from "../../storage/saved-state.js";
import { addActionNoise } from "./action-noise.js";
import type { ActionNoise } from "./action-noise.js";
import type { Experience } from "./experience.js";

export interface ExplorerOptions {
  readonly learningStarts: number;
  readonly actionNoise?: ActionNoise | null;
  readonly sdeSampleFreq?: number;
  readonly useSdeAtWarmup?: boolean;
}

export interface ExplorerSetup<Options extends ExplorerOptions = ExplorerOptions> {
  readonly engine: Engine;
  readonly policy: Policy;
  /** Those of the network that acts. */
  readonly parameters: ParameterSlot;
  readonly experience: Experience;
  readonly progress: { readonly timesteps: number };
  readonly random: Random;
  readonly nEnvs: number;
  readonly masked: boolean;
  readonly options: () => Options;
  /** With it, actions are greedy but for this share of random ones. Otherwise they are sampled. */
  readonly explorationRate: (() => number) | undefined;
}

/** With no random actions at first, a deterministic actor's critics would never see a second action. */
const GENTLE_NOISE: ActionNoise = { type: "normal", sigma: 0.1 };

/** Chooses the actions that fill a replay buffer: random ones at first, then the policy's with noise. */
export class Explorer {
  readonly #setup: ExplorerSetup;
  readonly #inputs: PolicyInputs;
  readonly #memory: RunningMemory | undefined;
  readonly #noise: Slot<"float32"> | undefined;
  readonly #actions: Slot<"float32">;
  readonly #outputs: readonly Slot[];
  readonly #envActions: Batch;
  readonly #isRandom: Uint8Array;
  readonly #actionNoise: Float32Array;
  #program: Program | undefined;
  #masks: Uint8Array | undefined;
  #acting: Uint8Array | undefined;
  /** The steps that held noise has served for. At 0 it is drawn anew. */
  #noiseAge = 0;

  constructor(setup: ExplorerSetup) {
    const { engine, policy, nEnvs } = setup;
    const samples = !setup.explorationRate && policy.noise.size > 0;
    this.#setup = setup;
    this.#inputs = new PolicyInputs(engine, policy, nEnvs, setup.masked);
    const { memory } = this.#inputs.slots;
    this.#memory = memory && new RunningMemory(engine, memory);
    this.#noise = samples ? engine.slot([nEnvs, policy.noise.size]) : undefined;
    this.#actions = engine.slot([nEnvs, actionSize(policy.actionSpace)]);
    this.#outputs = this.#memory ? [this.#actions, this.#memory.next] : [this.#actions];
    this.#envActions = new Batch(policy.actionSpace, nEnvs);
    this.#isRandom = new Uint8Array(nEnvs);
    this.#actionNoise = new Float32Array(this.#actions.data.length);
    // A GPU that lacks the memory must say so while training can still start on the CPU.
    if (engine.name === "webgpu") this.#program = this.#compile();
  }

  /** Takes a step in each env's episode. The next call overwrites the result. */
  act(observations: Batch, masks: Uint8Array | undefined): Awaitable<Batch> {
    const { random, nEnvs } = this.#setup;
    const rate = this.#randomShare();
    let needsPolicy = this.#memory !== undefined;
    for (let env = 0; env < nEnvs; env++) {
      this.#isRandom[env] = rate > 0 && random.uniform() < rate ? 1 : 0;
      needsPolicy ||= !this.#isRandom[env];
    }
    this.#masks = masks;
    this.#acting = observations.acting;
    if (this.#acting) this.#memory?.setStarts(observations.episodeStarts!);
    if (!needsPolicy) return this.#perturb();
    this.#inputs.write(observations, masks, 0, nEnvs);
    this.#drawNoise();
    this.#setup.parameters.refresh();
    (this.#program ??= this.#compile()).run();
    return andThen(downloadAll(this.#outputs), this.#afterPolicy);
  }

  /** The env's next observation will be the first of an episode. */
  endEpisode(env: number): void {
    const size = this.#actions.shape[1];
    this.#actionNoise.fill(0, env * size, (env + 1) * size);
    const starts = this.#memory?.slots.episodeStarts;
    if (!starts) return;
    starts.data[env] = 1;
    starts.upload();
  }

  /** Ends the life of noise that is held over many steps, as gSDE's is. */
  renewNoise(): void {
    this.#noiseAge = 0;
  }

  getState(): Serializable {
    return {
      nEnvs: this.#setup.nEnvs,
      actionNoise: this.#actionNoise.slice(),
      memory: this.#memory?.getState(),
      noiseAge: this.#noiseAge,
      noise: this.#noiseAge > 0 ? this.#noise!.data.slice() : undefined,
    };
  }

  /** The state of another number of envs is dropped, as their episodes are. */
  setState(saved: SavedState): void {
    if (saved.count("nEnvs") !== this.#setup.nEnvs) return;
    saved.copyInto("actionNoise", this.#actionNoise);
    this.#memory?.setState(saved.part("memory"));
    if (!this.#noise || (this.#noiseAge = saved.count("noiseAge")) === 0) return;
    saved.copyInto("noise", this.#noise.data);
    this.#noise.upload();
  }

  #randomShare(): number {
    const { experience, progress, policy, explorationRate } = this.#setup;
    const { learningStarts, useSdeAtWarmup } = this.#setup.options();
    // Neither a trained model with an empty buffer nor a new one with a full buffer warms up,
    // and nor does one that has learned from a dataset.
    const isWarmingUp =
      !experience.headStart.exists &&
      progress.timesteps < learningStarts &&
      experience.replay.ring.added < learningStarts;
    if (isWarmingUp && !(useSdeAtWarmup && policy.noise.isHeld)) return 1;
    return explorationRate?.() ?? 0;
  }

  #drawNoise(): void {
    if (!this.#noise) return;
    const { policy, random } = this.#setup;
    const { sdeSampleFreq = -1 } = this.#setup.options();
    if (sdeSampleFreq > 0 && this.#noiseAge >= sdeSampleFreq) this.#noiseAge = 0;
    if (this.#noiseAge === 0) {
      policy.noise.fill(this.#noise.data, random);
      this.#noise.upload();
    }
    if (policy.noise.isHeld) this.#noiseAge++;
  }

  #compile(): Program {
    const { engine, policy, parameters } = this.#setup;
    const noise = this.#noise ? [this.#noise] : [];
    const inputs = { flat: parameters.slot, input: this.#inputs.slots, noise };
    return engine.compile(inputs, this.#outputs, ({ flat, input, noise }) => {
      const { actions, state } = policy.act(parameters.unpack(flat), input, noise[0]);
      return state ? [actions, state] : [actions];
    });
  }

  readonly #afterPolicy = (): Batch => {
    if (!allFinite(this.#actions.data)) {
      const observations = this.#inputs.slots.observations.map((slot) => slot.data);
      throw divergenceError("the policy's output", { rewards: new Float32Array(), observations });
    }
    this.#memory?.advance(this.#acting);
    this.#memory?.setStarts(false);
    return this.#perturb();
  };

  #perturb(): Batch {
    const { policy, random, nEnvs } = this.#setup;
    const isBlind = policy.noise.size === 0 && this.#setup.experience.headStart.exists;
    const actionNoise = this.#setup.options().actionNoise ?? (isBlind ? GENTLE_NOISE : null);
    const actions = this.#actions.data;
    const space = policy.actionSpace as Box | Discrete;
    for (let env = 0; env < nEnvs; env++) {
      if (!this.#isRandom[env]) continue;
      if (space.type === "Discrete") actions[env] = this.#randomChoice(env, space.n);
      else
        for (let i = 0, at = env * space.size; i < space.size; i++, at++) {
          actions[at] = random.uniform(space.low[i], space.high[i]);
        }
    }
    if (actionNoise) addActionNoise(actionNoise, this.#actionNoise, actions, space as Box, random);
    writeEnvActions(actions, nEnvs, this.#envActions, 0);
    return this.#envActions;
  }

  #randomChoice(env: number, n: number): number {
    const masks = this.#masks;
    if (!masks) return this.#setup.random.integer(n);
    let allowed = 0;
    for (let i = 0; i < n; i++) allowed += masks[env * n + i];
    let choice = -1;
    for (let left = this.#setup.random.integer(allowed); left >= 0;) {
      left -= masks[env * n + ++choice];
    }
    return choice;
  }
}
