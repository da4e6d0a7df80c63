import type { Frame } from "../env.js";
import { BLUE, Canvas, GREEN, GREY, ORANGE, type Color } from "../rendering/canvas.js";

/** How many steps a picture looks back. */
export const TRAIL = 120;

const [WIDTH, HEIGHT, MARGIN] = [480, 270, 12];
const [PRICE_BAND, EQUITY_BAND] = [
  [-25, 123],
  [-123, -55],
] as const;

/**
 * The last steps of an episode. Above is the price: green where the agent was long, orange where it
 * was short, and thicker for a larger position. Below is the equity. `exposures` are from −1 to 1.
 */
export function drawTrading(prices: number[], exposures: number[], equities: number[]): Frame {
  const canvas = new Canvas(WIDTH, HEIGHT, WIDTH);
  const x = (step: number): number => (step / (TRAIL - 1) - 0.5) * (WIDTH - 2 * MARGIN);
  const plot = (
    values: number[],
    [bottom, top]: readonly [number, number],
    styleOf: (step: number) => [thickness: number, color: Color],
  ): void => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const y = (step: number): number =>
      bottom + (top - bottom) * (high > low ? (values[step] - low) / (high - low) : 0.5);
    values.forEach((_, step) => {
      const before = Math.max(0, step - 1);
      canvas.line([x(before), y(before)], [x(step), y(step)], ...styleOf(step));
    });
  };
  canvas.line([x(0), -40], [x(TRAIL - 1), -40], 0.5, GREY);
  plot(prices, PRICE_BAND, (step) => {
    const exposure = exposures[step];
    return [1.5 + 2 * Math.abs(exposure), exposure > 0 ? GREEN : exposure < 0 ? ORANGE : GREY];
  });
  plot(equities, EQUITY_BAND, () => [2, BLUE]);
  return canvas.frame;
}
