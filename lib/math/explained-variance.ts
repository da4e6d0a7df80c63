/** 1 − Var[actual − predicted] / Var[actual]: 1 is perfect, and NaN means `actual` is constant. */
export function explainedVariance(predicted: Float32Array, actual: Float32Array): number {
  const count = actual.length;
  let actualSum = 0;
  let errorSum = 0;
  for (let i = 0; i < count; i++) {
    actualSum += actual[i];
    errorSum += actual[i] - predicted[i];
  }
  let actualSpread = 0;
  let errorSpread = 0;
  for (let i = 0; i < count; i++) {
    const deviation = actual[i] - actualSum / count;
    const errorDeviation = actual[i] - predicted[i] - errorSum / count;
    actualSpread += deviation * deviation;
    errorSpread += errorDeviation * errorDeviation;
  }
  return actualSpread === 0 ? NaN : 1 - errorSpread / actualSpread;
}
