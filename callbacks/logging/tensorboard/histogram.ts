export interface Histogram {
  min: number;
  max: number;
  count: number;
  sum: number;
  sumOfSquares: number;
  /** The upper edge of each bucket. */
  limits: number[];
  counts: number[];
}

const BUCKETS = 30;

/** Counts the finite values in buckets of equal width. */
export function histogram(all: Float64Array): Histogram {
  const values = all.filter(Number.isFinite);
  let [min, max, sum, sumOfSquares] = [values[0] ?? 0, values[0] ?? 0, 0, 0];
  for (const value of values) {
    min = Math.min(min, value);
    max = Math.max(max, value);
    sum += value;
    sumOfSquares += value * value;
  }
  const buckets = max > min ? BUCKETS : 1;
  const width = (max - min) / buckets;
  const counts = new Array<number>(buckets).fill(0);
  for (const value of values)
    counts[Math.min(Math.floor((value - min) / width) || 0, buckets - 1)]++;
  const limits = counts.map((_, bucket) => min + (bucket + 1) * width);
  return { min, max, count: values.length, sum, sumOfSquares, limits, counts };
}
