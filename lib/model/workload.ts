import { sizeOf } from "../../core/arrays.js";
import type { ParameterSpec } from "../../policies/parameters.js";
import type { Workload } from "../../compiler/create-engine.js";

/** The options that set the size and number of gradient steps. Each algorithm has some of them. */
interface Pace {
  nSteps?: number;
  nEpochs?: number;
  batchSize?: number;
  trainFreq?: number | readonly [number, "step" | "episode"];
  gradientSteps?: number;
}

/** A multiplication and an addition, once forwards and twice backwards. */
const FLOPS_PER_WEIGHT = 6;
/** How often a filter is applied to an image: the average for the Nature CNN at 84×84. */
const FILTER_POSITIONS = 100;
const STEPS_PER_EPISODE = 200;

/** Roughly how much arithmetic training takes, from sizes alone, so that nothing is traced for it. */
export function estimateWorkload(
  specs: readonly ParameterSpec[],
  options: object,
  nEnvs: number,
): Workload {
  const { nSteps = 1, nEpochs = 1, batchSize, trainFreq, gradientSteps = 1 } = options as Pace;
  const uses = specs.map(
    ({ shape }) => sizeOf(shape) * (shape.length === 4 ? FILTER_POSITIONS : 1),
  );
  const perRow = FLOPS_PER_WEIGHT * uses.reduce((sum, count) => sum + count, 0);
  const perGradientStep = perRow * (batchSize ?? nSteps * nEnvs);
  if (trainFreq === undefined) return { perGradientStep, perEnvStep: perRow * nEnvs * nEpochs };
  const [count, unit] = typeof trainFreq === "number" ? [trainFreq] : trainFreq;
  const interval = unit === "episode" ? (count * STEPS_PER_EPISODE) / nEnvs : count;
  // A negative gradientSteps asks for one for each transition collected.
  const steps = gradientSteps < 0 ? nEnvs : gradientSteps / interval;
  return { perGradientStep, perEnvStep: perGradientStep * steps };
}
