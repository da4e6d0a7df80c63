/** NaN for no values. Unlike d3-array's, it does not skip a NaN among them. */
export function mean(values: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum / values.length;
}

/** The standard deviation. For that of a sample, the `divisor` is one less than its size. */
export function deviation(values: ArrayLike<number>, divisor = values.length): number {
  const center = mean(values);
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += (values[i] - center) ** 2;
  return Math.sqrt(squares / divisor);
}
