import { deviation, mean } from "../../core/statistics.js";

/** A sample's mean, and the range in which the true mean lies with some confidence. */
export interface MeanEstimate {
  mean: number;
  /** The sample's standard deviation, with n − 1 as its divisor. */
  std: number;
  low: number;
  high: number;
}

/** Student's interval, mean ± t · std / √n, for two or more independent values. */
export function estimateMean(values: readonly number[], confidence: number): MeanEstimate {
  const n = values.length;
  const [center, std] = [mean(values), deviation(values, n - 1)];
  const margin = (studentCritical(confidence, n - 1) * std) / Math.sqrt(n);
  return { mean: center, std, low: center - margin, high: center + margin };
}

/** The t for which P(|T| < t) is `confidence`, by bisection over the angle atan(t / √degrees). */
export function studentCritical(confidence: number, degrees: number): number {
  let [low, high] = [0, Math.PI / 2];
  for (let i = 0; i < 60; i++) {
    const middle = (low + high) / 2;
    if (centralMass(middle, degrees) < confidence) low = middle;
    else high = middle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}

/** P(|T| < t), which for whole degrees of freedom is a finite series in cos(angle). */
function centralMass(angle: number, degrees: number): number {
  const isOdd = degrees % 2 === 1;
  const cos = Math.cos(angle);
  let sum = 0;
  for (let power = degrees % 2, term = cos ** power; power < degrees; power += 2) {
    sum += term;
    term *= (cos * cos * (power + 1)) / (power + 2);
  }
  return isOdd ? (2 / Math.PI) * (angle + Math.sin(angle) * sum) : Math.sin(angle) * sum;
}
