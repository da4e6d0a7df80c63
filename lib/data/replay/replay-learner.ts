import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import { Pacer } from "../../../host/pacer.js";
import type { Sampler } from "../../buffers/replay/sampler.js";
import type { Program, Slot } from "../../../compiler/engine.js";
import { downloadAll, uploadAll } from "../../../compiler/transfer.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import { Coefficients } from "../../learner/coefficients.js";
import { divergenceError } from "../../training/divergence.js";
import type { SavedState } from "../../storage/saved-state.js";
import type { Learner } from "../../training/trainer.js";
import type { OffPolicySetup } from "./experience.js";
import type { Objective, Phase } from "./objective.js";
import { compileFollow, compilePhase } from "./phase-program.js";
import type { PhaseParts, TrainedPart } from "./phase-program.js";
import { remainingFor, type ProgressRemaining } from "../../../core/schedules.js";

export interface LearnerOptions {
  readonly learningStarts: number;
  readonly gradientSteps: number;
  readonly tau: number;
  readonly prioritizedReplay: boolean;
}

export interface LearnerParts {
  readonly objective: Objective<string, unknown>;
  readonly parts: Readonly<Record<string, TrainedPart>>;
  readonly sampler: Sampler;
  readonly explorationRate: (() => number) | undefined;
  /** The transitions that were collected since the last update. */
  newTransitions(): number;
}

interface CompiledPhase extends Phase<string, unknown> {
  readonly program: Program;
  readonly totals: Slot<"float32">;
  /** In the latest update. */
  runs: number;
}

const RATES = ["learningRate", "actorLearningRate", "criticLearningRate"];

/** Takes gradient steps on samples of the replay buffer, and moves the target networks. */
export class ReplayLearner implements Learner {
  readonly #setup: OffPolicySetup<LearnerOptions>;
  readonly #given: LearnerParts;
  readonly #shared: PhaseParts;
  readonly #phases: readonly CompiledPhase[];
  readonly #timed: { program: Program; tau: Slot; targets: ParameterSlot[] } | undefined;
  readonly #allParameters: readonly ParameterSlot[];
  /** Those that the phases change. */
  readonly #changed: readonly ParameterSlot[];
  readonly #totals: readonly Slot[];
  readonly #results: readonly Slot[];
  readonly #random: Random;
  readonly #pacer = new Pacer();
  readonly #metrics: Record<string, number | undefined> = {};
  #nUpdates = 0;
  /** The timesteps at the latest update, and the clock of the timed targets then. */
  #timesteps = 0;
  #clock = 0;

  constructor(setup: OffPolicySetup<LearnerOptions>, given: LearnerParts) {
    const { engine } = setup;
    const { objective, parts, sampler } = given;
    const { phases, timed, coefficients = [], noise = [] } = objective;
    const names = [...RATES, "maxGradNorm", "tau", ...coefficients];
    this.#setup = setup;
    this.#given = given;
    this.#random = setup.random.get("gradient noise");
    this.#shared = {
      engine,
      parts,
      sampler,
      coefficients: new Coefficients(
        engine,
        setup.options,
        names.filter((name) => name in setup.options()),
      ),
      noise: noise.map((shape) => engine.slot(shape)),
    };
    this.#phases = phases.map((phase, i) => {
      const totals = engine.slot([phase.metrics.length + 1]);
      const givesErrors = i === 0 && setup.options().prioritizedReplay;
      const program = compilePhase(this.#shared, phase, totals, givesErrors);
      return { ...phase, program, totals, runs: 0 };
    });
    if (timed) {
      const tau = engine.slot([]);
      const following = timed.parts.map((name) => parts[name]);
      const targets = following.map((part) => part.target!);
      this.#timed = { program: compileFollow(engine, following, tau), tau, targets };
    }
    this.#allParameters = Object.values(parts).flatMap(({ parameters, target }) =>
      target ? [parameters, target] : [parameters],
    );
    const trained = phases.flatMap(({ trains }) => trains.map((name) => parts[name].parameters));
    const followers = phases.flatMap(({ follows }) => follows.map((name) => parts[name].target!));
    this.#changed = [...trained, ...followers];
    this.#totals = this.#phases.map(({ totals }) => totals);
    this.#results = [...this.#totals, ...this.#changed.map(({ slot }) => slot)];
  }

  /** Gives nothing until more than `learningStarts` transitions have been stored. */
  update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics | undefined> {
    const { learningStarts, gradientSteps } = this.#setup.options();
    if (this.#setup.experience.replay.ring.added <= learningStarts)
      return Promise.resolve(undefined);
    const steps = gradientSteps < 0 ? this.#given.newTransitions() : gradientSteps;
    return this.train(steps, progressRemaining);
  }

  /** Commits new parameters to the store, or throws and leaves it as it was. */
  async train(steps: number, progressRemaining: ProgressRemaining): Promise<UpdateMetrics> {
    const { sampler, coefficients } = this.#shared;
    const { replay } = this.#setup.experience;
    const { prioritizedReplay } = this.#setup.options();
    let wait;
    coefficients.update(progressRemaining);
    const betaRemaining = remainingFor("prioritizedReplayBeta0", progressRemaining);
    this.#begin();
    const timedTargets = this.#moveTimedTargets();
    try {
      // A timer may clear the buffer while this loop lets it run.
      for (let step = 0; step < steps && replay.ring.size > 0; step++) {
        if ((wait = sampler.sample(betaRemaining))) await wait;
        this.#step();
        if (prioritizedReplay && (wait = sampler.errors.download())) await wait;
        if (prioritizedReplay) sampler.reprioritize();
        if ((wait = this.#pacer.tick())) await wait;
      }
      if ((wait = downloadAll(this.#results))) await wait;
      if (timedTargets && (wait = downloadAll(timedTargets.map(({ slot }) => slot)))) await wait;
      this.#checkFinite();
    } catch (error) {
      for (const parameters of this.#allParameters) parameters.load();
      throw error;
    }
    for (const parameters of this.#changed) parameters.commit();
    if (timedTargets) for (const target of timedTargets) target.commit();
    return this.#report();
  }

  async getState(): Promise<Serializable> {
    const counts = { nUpdates: this.#nUpdates, timesteps: this.#timesteps, clock: this.#clock };
    const descents = Object.entries(this.#given.parts).map(
      async ([name, { descent }]) => [name, await descent.getState()] as const,
    );
    return { ...counts, descents: Object.fromEntries(await Promise.all(descents)) };
  }

  setState(saved: SavedState): void {
    this.#nUpdates = saved.count("nUpdates");
    this.#timesteps = saved.count("timesteps", this.#setup.experience.timesteps());
    this.#clock = saved.count("clock");
    for (const [name, { descent }] of Object.entries(this.#given.parts)) {
      descent.setState(saved.part("descents").part(name));
    }
  }

  #begin(): void {
    for (const parameters of this.#allParameters) parameters.refresh();
    for (const phase of this.#phases) {
      phase.runs = 0;
      phase.totals.data.fill(0);
    }
    uploadAll(this.#totals);
  }

  /** The networks stand still between updates, so all the moves that fell due then are one. */
  #moveTimedTargets(): readonly ParameterSlot[] | undefined {
    const timesteps = this.#setup.experience.timesteps();
    const before = this.#clock;
    // Time passes even in a user's loop that trains on a buffer without adding to it.
    this.#clock += Math.max(timesteps - this.#timesteps, this.#nUpdates > 0 ? 1 : 0);
    this.#timesteps = timesteps;
    if (!this.#timed) return undefined;
    const { interval } = this.#given.objective.timed!;
    const moves = Math.floor(this.#clock / interval) - Math.floor(before / interval);
    if (moves === 0) return undefined;
    this.#timed.tau.data[0] = 1 - (1 - this.#setup.options().tau) ** moves;
    this.#timed.tau.upload();
    this.#timed.program.run();
    return this.#timed.targets;
  }

  #step(): void {
    for (const slot of this.#shared.noise) {
      this.#random.fillNormal(slot.data);
      slot.upload();
    }
    this.#nUpdates++;
    for (const phase of this.#phases) {
      if (this.#nUpdates % (phase.every ?? 1) !== 0) continue;
      phase.program.run();
      phase.runs++;
    }
  }

  #checkFinite(): void {
    if (this.#totals.every(({ data }) => data[data.length - 1] === 0)) return;
    throw divergenceError("the loss", this.#shared.sampler.evidence);
  }

  #report(): UpdateMetrics {
    const metrics = this.#metrics;
    for (const { metrics: names, totals, runs } of this.#phases) {
      // A delayed phase keeps its last readings, or rows of the log could always miss them.
      for (let i = 0; i < names.length && runs > 0; i++) metrics[names[i]] = totals.data[i] / runs;
    }
    const { values } = this.#shared.coefficients;
    for (const name of RATES) if (name in values) metrics[name] = values[name];
    if (this.#given.explorationRate) metrics.explorationRate = this.#given.explorationRate();
    metrics.nUpdates = this.#nUpdates;
    return metrics;
  }
}
