import { readAll, tf, writeAll, type Slot } from "../../../compiler/index.js";
import { dryRun } from "../../../compiler/trace/trace.js";
import { downloadAll } from "../../../compiler/transfer.js";
import { Pacer } from "../../../host/pacer.js";
import type { Networks } from "../../../policies/networks.js";
import type { Feed } from "../../data/data-source.js";
import type { BatchOf, BoundNetwork, ProgramSetup, Step } from "../../learner/step.js";
import { unpackParameters } from "../../parameters/parameter-slot.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import { SIDES, estimateShapes, fisherLayout } from "./fisher-layout.js";
import { kfac } from "./kfac.js";
import type { KfacOptions } from "./kfac-options.js";
import { findSites, measureFisher } from "./measure-fisher.js";
import type { Weights } from "../../../policies/parameters.js";

type Factor = Readonly<Record<"moments" | "basis", Slot<"float32">>>;

/**
 * Makes K-FAC the optimizer of a network, by `kfacOptions`. Returns what measures the Fisher matrix
 * on a whole rollout, to be run before each update. `logLikelihood` gives a function of the network:
 * for each row, the log-likelihood of an outcome that was drawn from the network itself.
 */
export function useKfac<
  Options extends KfacOptions & { readonly frozenParameters: readonly string[] },
  Nets extends Networks,
  Data extends Feed,
  Name extends keyof Nets & string,
>(
  setup: ProgramSetup<Options, Nets, Data>,
  name: Name,
  logLikelihood: (
    step: Step<Options, Nets, BatchOf<Data>>,
  ) => (network: BoundNetwork<Nets[Name]>) => tf.Tensor,
): () => Promise<void> {
  const options = setup.options();
  const network = setup.policy.networks[name];
  const specs = network.parameters;
  const sites = dryRun((access) => {
    const weights = specs.map(
      ({ name, shape }) => [name, access.read({ shape, dtype: "float32" } as Slot)] as const,
    );
    const { input } = setup.data.whole!(access);
    return findSites(() => network.apply(Object.fromEntries(weights), ...([input] as never)));
  });
  const frozen = selectParameters(setup.policy.parameters, options.frozenParameters);
  const layout = fisherLayout(specs, sites, frozen, options.kfacBlockSize);
  const measurement = { layout, sites, decay: options.statsDecay };
  const state = setup.useOptimizer(name, kfac(layout, options));
  const keys = Object.keys(estimateShapes(layout)).filter((key) => !key.endsWith(".basis"));
  const averages = Object.fromEntries(keys.map((key) => [key, state[key]]));
  const isFinite = setup.slot([]);

  const measure = setup.compile((step) => {
    const current = readAll(step, averages);
    const perRow = logLikelihood(step);
    const weights = unpackParameters(specs, step.parameters(name));
    const bind =
      (tapped: Weights) =>
      (...inputs: never) =>
        network.apply(tapped, ...inputs);
    const likelihood = (tapped: Weights): tf.Tensor =>
      perRow(bind(tapped) as BoundNetwork<Nets[Name]>);
    const next = measureFisher(measurement, current, weights, likelihood, step.batch.weights);
    const finite = tf
      .addN(keys.map((key) => next[key].sum()))
      .abs()
      .less(Infinity);
    for (const key of keys) step.write(averages[key], tf.where(finite, next[key], current[key]));
    writeAll(step, isFinite, tf.cast(finite, "float32"));
  }, "whole");

  const { steps, basisAge } = state;
  const results = [isFinite, steps, basisAge];
  const factors = layout.layers.flatMap(({ name }) =>
    SIDES.map((side) => ({
      moments: state[`${name}.${side}.moments`],
      basis: state[`${name}.${side}.basis`],
    })),
  );
  const pacer = new Pacer();
  return async () => {
    measure.run();
    const download = downloadAll(results);
    if (download) await download;
    if (!isFinite.data[0]) throw setup.diverged("the Fisher matrix");
    // A young estimate changes fast, so its eigenvectors last for a quarter of its life at most.
    if (basisAge.data[0] < Math.min(setup.options().kfacUpdate, steps.data[0] / 4)) return;
    for (const factor of factors) await decompose(factor, pacer);
    basisAge.data[0] = 0;
    basisAge.upload();
  };
}

async function decompose({ moments, basis }: Factor, pacer: Pacer): Promise<void> {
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
    await pacer.tick();
  }
  basis.upload();
}
