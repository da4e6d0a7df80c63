import type { Random } from "../../core/random.js";

/** A copy of `bytes` with a few of them changed, or with pieces cut out or repeated. */
export function mutate(bytes: Buffer, random: Random): Buffer {
  let result = Buffer.from(bytes);
  for (let left = 1 + random.integer(3); left > 0 && result.length > 0; left--) {
    const [at, other] = [random.integer(result.length), random.integer(result.length)];
    const [kind, length] = [random.integer(4), 1 + random.integer(12)];
    if (kind < 2) result[at] = kind === 0 ? random.integer(256) : result[other];
    else {
      const rest =
        kind === 2
          ? [result.subarray(at + length)]
          : [result.subarray(other, other + length), result.subarray(at)];
      result = Buffer.concat([result.subarray(0, at), ...rest]);
    }
  }
  return result;
}
