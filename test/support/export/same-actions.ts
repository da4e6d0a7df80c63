import { expect } from "vitest";

/** `played` has the columns of each step's actions. */
export function expectSameActions(played, { steps }) {
  const wanted = steps.flatMap(({ actions }) => actions.flat());
  const given = played.flat(2);
  expect(given).toHaveLength(wanted.length);
  const errors = given.map((x, i) => Math.abs(x - wanted[i]) / Math.max(1, Math.abs(wanted[i])));
  expect(Math.max(...errors)).toBeLessThan(1e-4);
  // A policy that ignored its input would prove nothing.
  const choices = new Set(steps.map(({ actions }) => String(actions)));
  expect(choices.size).toBeGreaterThan(1);
}
