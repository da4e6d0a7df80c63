import type { UpdateMetrics } from "../../callbacks/events.js";
import { isThenable, type Awaitable } from "../../core/and-then.js";
import type { Shape } from "../../core/arrays.js";
import { OptionError } from "../../core/errors.js";
import type { Serializable } from "../../core/serializable.js";
import type { Program, Slot } from "../../compiler/engine.js";
import { downloadAll } from "../../compiler/transfer.js";
import { Pacer } from "../../host/pacer.js";
import type { Networks } from "../../policies/networks.js";
import { NO_MORE } from "../data/data-source.js";
import type { Feed, FeedSetup, TrainerSetup } from "../data/data-source.js";
import type { Optimizer } from "../optimizers/optimizer.js";
import { downloadState } from "../parameters/download-state.js";
import type { SavedState } from "../storage/saved-state.js";
import { divergenceError } from "../training/divergence.js";
import { Anchor } from "./anchor.js";
import type { Anchoring } from "./anchor.js";
import { Coefficients } from "./coefficients.js";
import { StepProgram } from "./step-program.js";
import type { ProgramSetup, Update, UpdateParts } from "./step.js";
import { TargetClock } from "./target-clock.js";
import type { StepContext } from "./trace-step.js";
import { TrainedNetworks } from "./trained-networks.js";
import { tf } from "../../compiler/tf.js";

type Options = Readonly<Record<string, unknown>>;

/** What the learner takes from an algorithm's definition. */
export interface Recipe<Data extends Feed> {
  open(setup: FeedSetup): Data;
  readonly update: Update<Options, Networks, Feed>;
  optimizer(options: Options): Optimizer;
}

interface Variable {
  readonly slot: Slot<"float32">;
  readonly start: ((data: Float32Array) => void) | undefined;
  hasValue: boolean;
}

/** The learner's own entries in its saved state, beside an algorithm's variables. */
const RESERVED = ["nUpdates", "timesteps", "clock", "descent", "descents", "anchor"];

/** Runs any algorithm's update on the batches of any source. It owns metrics, divergence, commits and saved state. */
export class Learner<Data extends Feed = Feed> {
  readonly feed: Data;
  readonly networks: TrainedNetworks;
  readonly coefficients: Coefficients;
  /** The options that were read as it was built. Changing one takes a new learner. */
  readonly fixedOptions = new Set<string>();
  nUpdates = 0;
  readonly #setup: TrainerSetup;
  readonly #parts: UpdateParts;
  /** What the data itself does before each update. */
  readonly #preparations: readonly (() => unknown)[];
  readonly #programs: StepProgram[] = [];
  readonly #totals: readonly Slot[];
  /** A finite gradient can still carry a weight to infinity, and then this sum is not finite. */
  readonly #sumOfWeights: Slot;
  readonly #addUpWeights: Program;
  readonly #variables = new Map<string, Variable>();
  readonly #clock: TargetClock;
  readonly #anchor: Anchor | undefined;
  readonly #rates: readonly string[];
  readonly #checksEachStep: boolean;
  readonly #pacer = new Pacer();
  readonly #metrics: Record<string, number> = {};
  #isBuilt = false;
  #layout = 0;

  constructor(setup: TrainerSetup, recipe: Recipe<Data>) {
    const watched = new Proxy<Options>(
      { ...setup.options() },
      {
        get: (_, name: string) => (
          this.#isBuilt || this.fixedOptions.add(name),
          setup.options()[name]
        ),
      },
    );
    const options = (): Options => (this.#isBuilt ? setup.options() : watched);
    const frozen = watched.frozenParameters as string[];
    const networks = new TrainedNetworks(setup, frozen, () => recipe.optimizer(watched));
    const coefficients = new Coefficients(setup.engine, setup.options);
    coefficients.slotOf("learningRate");
    this.#setup = setup;
    this.networks = networks;
    this.coefficients = coefficients;
    this.feed = recipe.open({
      ...setup,
      options,
      parameters: networks.parameters(setup.policy.actingName),
    });

    const anchor = (this.#anchor = this.feed.anchoring && this.#createAnchor(this.feed.anchoring));

    const context: StepContext = {
      ...{ ...setup, options, networks, coefficients, anchor, errors: this.feed.errors },
      ...{ intervals: new Map(), calls: new Set() },
    };
    const programs = this.#programSetup(context);
    const { update } = recipe;
    this.#parts =
      typeof update === "function"
        ? { step: programs.compile(update).run }
        : update.programs(programs);
    this.#checkParts(context);
    this.#preparations = this.feed.programs?.(programs) ?? [];
    this.#clock = new TargetClock(setup.engine, networks, context.intervals);
    const trained = Object.keys(setup.policy.networks).map(
      (name) => networks.parameters(name).slot,
    );
    const sum = (this.#sumOfWeights = setup.engine.slot([]));
    this.#addUpWeights = setup.engine.compile(trained, [sum], (flats) => [
      tf.addN(flats.map((flat) => flat.sum())),
    ]);
    this.#totals = [sum, ...this.#programs.map(({ totals }) => totals)];
    this.#rates = coefficients.names.filter((name) => /learningRate$/i.test(name));
    this.#checksEachStep =
      !!this.feed.checksEachStep || this.#programs.some(({ canSkip }) => canSkip);
    this.#isBuilt = true;
  }

  /** The names of what its programs measure. */
  get metricNames(): string[] {
    return this.#programs.flatMap((program) => program.metricNames);
  }

  /** Commits new parameters to the model, or throws and leaves it as it was. Gives nothing if it is too early to learn. */
  async update(): Promise<UpdateMetrics | undefined> {
    const { feed, networks } = this;
    const { before, step } = this.#parts;
    if (!feed.begin()) return undefined;
    // Most calls below finish at once, and an await for each would cost more than a small step.
    let wait: Awaitable<unknown>;
    try {
      this.#begin();
      for (const prepare of this.#preparations) await prepare();
      if (isThenable((wait = before?.()))) await wait;
      while (step) {
        const next = feed.next();
        this.#layout = typeof next === "number" ? next : await next;
        if (this.#layout === NO_MORE) break;
        if (isThenable((wait = step()))) await wait;
        if (this.#checksEachStep) {
          if (isThenable((wait = downloadAll(this.#totals)))) await wait;
          if (this.#programs.some(hasEnded)) break;
        }
        if (isThenable((wait = this.#pacer.tick()))) await wait;
      }
      this.#addUpWeights.run();
      // Asked for together, they cost a GPU one round trip.
      const downloads = [downloadAll(this.#totals), networks.download()].filter(isThenable);
      if (downloads.length > 0) await Promise.all(downloads);
      const isFinite =
        Number.isFinite(this.#sumOfWeights.data[0]) && !this.#programs.some(hasDiverged);
      if (!isFinite) throw divergenceError("the loss", feed.evidence);
    } catch (error) {
      networks.revert();
      for (const variable of this.#variables.values()) variable.hasValue = !variable.start;
      throw error;
    }
    networks.commit();
    this.nUpdates += step ? feed.count : 1;
    return this.#report();
  }

  async getState(): Promise<Serializable> {
    const variables = [...this.#variables].filter(([, { hasValue }]) => hasValue);
    await downloadState(variables.map(([, { slot }]) => slot));
    return {
      nUpdates: this.nUpdates,
      ...this.#clock.getState(),
      ...Object.fromEntries(variables.map(([name, { slot }]) => [name, slot.data.slice()])),
      descents: await this.networks.getState(),
    };
  }

  setState(saved: SavedState): void {
    this.nUpdates = saved.count("nUpdates");
    this.#clock.setState(saved, this.#setup.progress.timesteps);
    this.networks.setState(saved);
    for (const [name, variable] of this.#variables) {
      if (!saved.has(name)) continue;
      saved.copyInto(name, variable.slot.data);
      variable.slot.upload();
      variable.hasValue = true;
    }
  }

  #begin(): void {
    const { progress, options } = this.#setup;
    this.#layout = 0;
    this.coefficients.update(progress.remaining);
    this.networks.refresh();
    for (const program of this.#programs) program.clear();
    if (this.#variables.size > 0) this.#variables.forEach(startVariable);
    this.#anchor?.begin();
    this.#clock.advance(progress.timesteps, this.nUpdates === 0, options().tau as number);
  }

  #report(): UpdateMetrics {
    const metrics = this.#metrics;
    for (const program of this.#programs) program.report(metrics);
    for (const name of this.#rates) metrics[name] = this.coefficients.values[name];
    this.feed.report?.(metrics);
    metrics.nUpdates = this.nUpdates;
    return metrics;
  }

  #programSetup(context: StepContext): ProgramSetup {
    const { algorithm, engine, policy, random, options } = context;
    const { feed, networks } = this;
    return {
      options,
      policy,
      data: feed,
      metrics: this.#metrics,
      compile: (step, rows) => {
        if (this.#isBuilt || (rows === "whole" && !feed.whole)) {
          const why = this.#isBuilt
            ? "during an update"
            : `for a "whole" batch, which only rollout() has`;
          throw new OptionError(`${algorithm} calls compile() ${why}.`);
        }
        const program = rows
          ? new StepProgram(context, step, [rows === "whole" ? feed.whole! : rows], () => 0)
          : new StepProgram(context, step, feed.layouts, () => this.#layout);
        this.#programs.push(program);
        return program;
      },
      slot: (shape, dtype) => engine.slot(shape, dtype),
      variable: (name, shape, start) => this.#addVariable(name, shape, start),
      parameters: (name) => networks.parameters(name).host,
      useOptimizer: (name, optimizer) => networks.descent(name, optimizer).slots.state,
      random: (stream) => random.get(stream),
      nUpdates: () => this.nUpdates + feed.count,
      pause: () => this.#pacer.tick(),
      diverged: (what) => divergenceError(what, feed.evidence),
    };
  }

  #createAnchor(anchoring: Anchoring): Anchor {
    const { engine, policy } = this.#setup;
    const anchor = new Anchor(
      engine,
      policy,
      this.networks.parameters(policy.actingName),
      anchoring,
    );
    this.#variables.set("anchor", { slot: anchor.copy, start: anchor.drop, hasValue: false });
    return anchor;
  }

  #addVariable(name: string, shape: Shape, start: Variable["start"]): Slot<"float32"> {
    if (RESERVED.includes(name) || this.#variables.has(name)) {
      throw new OptionError(
        `${this.#setup.algorithm} cannot name a variable "${name}": that name is taken.`,
      );
    }
    const slot = this.#setup.engine.slot(shape);
    this.#variables.set(name, { slot, start, hasValue: !start });
    return slot;
  }

  /** Refuses an update that would silently leave out a part of the algorithm, or of the user's options. */
  #checkParts({ algorithm, policy, options, calls, errors }: StepContext): void {
    const refuse = (what: string): never => {
      throw new OptionError(`${algorithm}'s update ${what}.`);
    };
    if (typeof (this.#parts?.step ?? this.#parts?.before) !== "function") {
      refuse("must return { step } or { before } from programs(), with functions that run them");
    }
    if (this.#programs.every(({ written }) => written.length === 0)) {
      refuse(`changes no network. Call descend("${policy.actingName}", …) in it`);
    }
    for (const [name, { target }] of Object.entries(policy.networks)) {
      if (target && !calls.has(`follow ${name}`))
        refuse(`never moves the target of "${name}". Call follow("${name}") in it`);
    }
    if (errors && !calls.has("prioritize"))
      refuse("never calls prioritize(), so it cannot take prioritizedReplay");
    if (options().extraLoss && !calls.has(`descend ${policy.actingName}`)) {
      refuse(`never descends "${policy.actingName}", so it cannot take an extraLoss`);
    }
  }
}

const hasDiverged = (program: StepProgram): boolean => program.hasDiverged;
const hasEnded = (program: StepProgram): boolean => program.hasDiverged || program.hasSkipped;

function startVariable(variable: Variable): void {
  if (variable.hasValue) return;
  variable.start!(variable.slot.data);
  variable.slot.upload();
  variable.hasValue = true;
}
