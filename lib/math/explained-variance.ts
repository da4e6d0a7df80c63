/** 1 − Var[actual − predicted] / Var[actual]: 1 is perfect, and NaN means `actual` is constant. */
export function explainedVariance(
  predicted: Float32Array,
  actual: Float32Array,
  weights?: Float32Array,
): number {
  let total = 0;
  let actualSum = 0;
  let errorSum = 0;
  for (let i = 0; i < actual.length; i++) {
    const weight = weights ? weights[i] : 1;
    total += weight;
    actualSum += weight * actual[i];
    errorSum += weight * (actual[i] - predicted[i]);
  }
  let actualSpread = 0;
  let errorSpread = 0;
  for (let i = 0; i < actual.length; i++) {
    const weight = weights ? weights[i] : 1;
    const deviation = actual[i] - actualSum / total;
    const errorDeviation = actual[i] - predicted[i] - errorSum / total;
    actualSpread += weight * deviation * deviation;
    errorSpread += weight * errorDeviation * errorDeviation;
  }
  return actualSpread === 0 ? NaN : 1 - errorSpread / actualSpread;
}
