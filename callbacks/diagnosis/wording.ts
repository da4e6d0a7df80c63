import type { Batch } from "../../core/batch.js";
import type { Evidence } from "./evidence.js";

const MAX_ELEMENTS = 6;

/** To four digits, or whole if it has more. */
export function figure(value: number): string {
  if (Math.abs(value) < 1000) return String(Number(value.toPrecision(4)));
  return Math.round(value).toLocaleString("en-US");
}

export function actionText({ space, columns }: Batch): string {
  const parts = space.leaves.map(({ path, space: { type, size } }, leaf) => {
    const shown = Array.from(columns[leaf].slice(0, MAX_ELEMENTS), figure).join(", ");
    const value = type === "Discrete" ? shown : `[${shown}${size > MAX_ELEMENTS ? ", …" : ""}]`;
    return path ? `${path}: ${value}` : value;
  });
  return space.leaves[0].path ? `{ ${parts.join(", ")} }` : parts[0];
}

export function scoreLine({ agent, random, constant, stepLimit }: Evidence): string {
  if (!agent) return "There was no time to play a whole episode, so the agent has no score.";
  const episodes = agent.episodes === 1 ? "1 episode" : `${agent.episodes} episodes`;
  const cut = agent.unfinished > 0 ? `, cut off at ${figure(stepLimit)} steps` : "";
  const own = `The agent scores ${figure(agent.meanReward)} (${episodes}${cut}).`;
  if (!random) return `${own} There was no time to compare it with random play.`;
  const fixed = constant
    ? `, and the best constant action tried ${figure(constant.meanReward)}`
    : "";
  const doubt = random.verdict === "unclear" ? " That is too few episodes to be sure of." : "";
  return `${own} Random play scores ${figure(random.meanReward)}${fixed}.${doubt}`;
}

export function trendLine({ trend }: Evidence): string {
  if (!trend) return "Too few episodes ended in training to tell whether scores were rising.";
  const [from, to] = [trend.from, trend.to].map(figure);
  return {
    rising: `Scores in training were still rising, from ${from} to ${to}, so more of it should help.`,
    level: `Scores in training ended near ${to}, and were not clearly rising.`,
    fell: `Scores in training rose to ${from}, and then fell to ${to}.`,
  }[trend.direction];
}
