import type { Box, Transform } from "steady-rl";

/** Catch seen from behind, where left is right. */
export default function mirror(
  _options: object,
  { observationSpace }: { observationSpace: Box },
): Transform<Uint8Array, number> {
  const width = observationSpace.shape[1];
  return {
    observation: (screen) => screen.map((_, i) => screen[i + width - 1 - 2 * (i % width)]),
    action: (move) => 0 - move,
  };
}
