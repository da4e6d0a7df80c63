import { OptionError, type Random } from "../../core/index.js";
import { tf, type Program, type Slot, type SlotAccess } from "../../compiler/index.js";
import type { Networks } from "../../policies/networks.js";
import type { BatchReader, Rows } from "../data/data-source.js";
import type { ParameterSlot } from "../parameters/parameter-slot.js";
import type { StepFunction } from "./step.js";
import { traceStep, type StepContext, type StepNotes } from "./trace-step.js";
import { checkMetrics, withoutDraws } from "./mistakes.js";

export type AnyStepFunction = StepFunction<Record<string, unknown>, Networks, Rows>;

/** The first two totals count the runs that diverged, and those that asked to end the update. */
const [DIVERGED, SKIPPED, FIRST_METRIC] = [0, 1, 2];

/** A step function, compiled for each layout of batch, with its noise and the sums of its metrics. */
export class StepProgram implements Program, StepNotes {
  readonly written: ParameterSlot[] = [];
  readonly noise: { slot: Slot<"float32">; random: Random; isNormal: boolean }[][];
  /** Whether a run can end the update. */
  canSkip = false;
  totals!: Slot<"float32">;
  readonly #context: StepContext;
  readonly #programs: readonly Program[];
  readonly #layout: () => number;
  #names: readonly string[] | undefined;
  /** Metrics that are coefficients are logged as the host has them, unrounded. */
  #coefficients: readonly (string | undefined)[] = [];
  #runs = 0;

  constructor(
    context: StepContext,
    step: AnyStepFunction,
    readers: readonly BatchReader<Rows>[],
    layout: () => number,
  ) {
    this.#context = context;
    this.#layout = layout;
    this.noise = readers.map(() => []);
    this.#programs = readers.map((reader, index) =>
      context.engine.record((access) => this.#record(access, step, reader, index)),
    );
  }

  get metricNames(): readonly string[] {
    return this.#names!;
  }

  get hasDiverged(): boolean {
    return this.totals.data[DIVERGED] > 0;
  }

  get hasSkipped(): boolean {
    return this.totals.data[SKIPPED] > 0;
  }

  readonly run = (): void => {
    const layout = this.#layout();
    for (const { slot, random, isNormal } of this.noise[layout]) {
      if (isNormal) random.fillNormal(slot.data);
      else random.fillUniform(slot.data);
      slot.upload();
    }
    if (this.#runs++ === 0)
      for (const changed of this.written) this.#context.networks.noteChange(changed);
    this.#programs[layout].run();
  };

  /** Call before each update. */
  clear(): void {
    this.#runs = 0;
    this.totals.data.fill(0);
    this.totals.upload();
  }

  /** A program that has not run leaves its last readings, or rows of the log could always miss them. */
  report(metrics: Record<string, number | undefined>): void {
    const names = this.#names!;
    for (let i = 0; i < names.length && this.#runs > 0; i++) {
      const coefficient = this.#coefficients[i];
      metrics[names[i]] = coefficient
        ? this.#context.coefficients.values[coefficient]
        : this.totals.data[FIRST_METRIC + i] / this.#runs;
    }
  }

  #record(
    access: SlotAccess,
    step: AnyStepFunction,
    reader: BatchReader<Rows>,
    layout: number,
  ): void {
    const traced = traceStep(this.#context, this, access, reader(access), layout);
    const { algorithm, engine } = this.#context;
    const owner = `${algorithm}'s update`;
    const run = (): ReturnType<AnyStepFunction> => step(traced.step);
    // The tfjs engine calls it for every batch, and so draws anew.
    const own = checkMetrics(
      owner,
      (engine.name === "tfjs" ? run() : withoutDraws(owner, run)) ?? {},
    );
    const taken = Object.keys(traced.extraMetrics).find((name) => name in own);
    if (taken)
      throw new OptionError(
        `extraLoss has a metric "${taken}", but so has ${algorithm}. Give it another name.`,
      );
    const metrics = { ...own, ...checkMetrics("extraLoss", traced.extraMetrics) };
    if (!this.#names) {
      this.#names = Object.keys(metrics);
      this.#coefficients = Object.values(metrics).map((x) => traced.coefficientOf.get(x));
      this.totals = engine.slot([FIRST_METRIC + this.#names.length]);
      this.canSkip = traced.skips.length > 0;
    }
    const anyOf = (flags: tf.Tensor[]): tf.Tensor =>
      flags.reduce((any, flag) => any.logicalOr(flag), tf.scalar(false, "bool"));
    const flags = [traced.finite.map((flag) => flag.logicalNot()), traced.skips].map(anyOf);
    const scalars = [...flags, ...this.#names.map((name) => metrics[name])];
    const added = tf.stack(scalars.map((x) => tf.cast(x, "float32").reshape([])));
    access.write(this.totals, access.read(this.totals).add(added));
  }
}
