import { tf } from "../../../compiler/tf.js";
import { Pacer } from "../../../host/pacer.js";
import type { Engine, Program, Slot, Slots } from "../../../compiler/engine.js";
import { downloadAll } from "../../../compiler/transfer.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { DescentSlots } from "../descent.js";
import { SIDES, estimateShapes } from "./fisher-layout.js";
import { measureFisher } from "./measure-fisher.js";
import type { LogLikelihood, Measurement } from "./measure-fisher.js";

/** What the Fisher matrix is measured on. */
export interface FisherSource {
  readonly parameters: ParameterSlot;
  readonly data: Slots;
  /** Takes the tensors of `data`. */
  logLikelihood(data: never): LogLikelihood;
}

type Factor = Readonly<Record<"moments" | "basis", Slot<"float32">>>;

/** Keeps up the estimate of the Fisher matrix in the state of a `kfac` optimizer. */
export class Curvature {
  readonly #state: DescentSlots["state"];
  readonly #factors: readonly Factor[];
  readonly #isFinite: Slot<"float32">;
  readonly #results: readonly Slot[];
  readonly #program: Program;
  readonly #pacer = new Pacer();

  constructor(
    engine: Engine,
    state: DescentSlots["state"],
    measurement: Measurement,
    source: FisherSource,
  ) {
    const { layout } = measurement;
    const { parameters } = source;
    const keys = Object.keys(estimateShapes(layout)).filter((key) => !key.endsWith(".basis"));
    const averages = Object.fromEntries(keys.map((key) => [key, state[key]]));
    this.#state = state;
    this.#factors = layout.layers.flatMap(({ name }) =>
      SIDES.map((side) => ({
        moments: state[`${name}.${side}.moments`],
        basis: state[`${name}.${side}.basis`],
      })),
    );
    this.#isFinite = engine.slot([]);
    this.#results = [this.#isFinite, state.steps, state.basisAge];
    this.#program = engine.compile(
      { flat: parameters.slot, data: source.data as Record<string, Slot>, averages },
      { averages, isFinite: this.#isFinite },
      (current) => {
        const logLikelihood = source.logLikelihood(current.data as never);
        const weights = parameters.unpack(current.flat);
        const next = measureFisher(measurement, current.averages, weights, logLikelihood);
        const total = tf.addN(keys.map((key) => next[key].sum()));
        const isFinite = total.abs().less(Infinity);
        const gated = keys.map(
          (key) => [key, tf.where(isFinite, next[key], current.averages[key])] as const,
        );
        return { averages: Object.fromEntries(gated), isFinite: tf.cast(isFinite, "float32") };
      },
    );
  }

  /**
   * Takes in the source's data, and finds new eigenvectors if the last are `maxAge` steps old.
   * Gives false, and changes nothing, if the data led to NaN or an overflow.
   */
  async update(maxAge: number): Promise<boolean> {
    this.#program.run();
    const download = downloadAll(this.#results);
    if (download) await download;
    if (!this.#isFinite.data[0]) return false;

    const { steps, basisAge } = this.#state;
    // A young estimate changes fast, so its eigenvectors last for a quarter of its life at most.
    if (basisAge.data[0] >= Math.min(maxAge, steps.data[0] / 4)) {
      for (const factor of this.#factors) await this.#decompose(factor);
      basisAge.data[0] = 0;
      basisAge.upload();
    }
    return true;
  }

  async #decompose({ moments, basis }: Factor): Promise<void> {
    const { EigenvalueDecomposition, Matrix } = await import("ml-matrix");
    await moments.download();
    const [count, size] = moments.shape;
    for (let block = 0; block < count; block++) {
      const start = block * size * size;
      const matrix = Matrix.from1DArray(
        size,
        size,
        moments.data.subarray(start, start + size * size),
      );
      const { eigenvectorMatrix } = new EigenvalueDecomposition(matrix, { assumeSymmetric: true });
      basis.data.set(eigenvectorMatrix.to1DArray(), start);
      await this.#pacer.tick();
    }
    basis.upload();
  }
}
