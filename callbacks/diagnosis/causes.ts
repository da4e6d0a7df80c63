import { partName } from "../../vec-env/check-env/findings.js";
import type { Evidence, Rival } from "./evidence.js";
import { joinPoints } from "./training-history.js";
import { actionText, figure } from "./wording.js";

/** Something that went wrong in training, and what to do about it. */
export interface Finding {
  cause: keyof typeof CAUSES;
  message: string;
  remedy: string;
}

type Explanation = Omit<Finding, "cause"> | undefined;

/** Fewer steps than this with no end, or fewer episodes with no reward, say nothing. */
const [MIN_STEPS, MIN_EPISODES] = [1000, 10];
/** The entropy of a choice that goes one way 99 times in 100, and of a Gaussian of deviation 0.05. */
const [LOW_CHOICE_ENTROPY, LOW_GAUSSIAN_ENTROPY] = [0.056, -1.58];

/** A lead is slight below this share of that over random play, unless it saves that share of a cost. */
const [SLIGHT_SHARE, COST_SHARE] = [0.05, 0.1];

const MORE_ENTROPY = "a higher entCoef, such as 0.01 or 0.1, or a lower learningRate";

const CAUSES = {
  endlessEpisodes,
  noReward,
  samplingIsBetter,
  scoresFell,
  noBetterThanRandom,
  noBetterThanConstant,
  stuckAtBound,
  collapsedEntropy,
};

export function findCauses(evidence: Evidence): Finding[] {
  const findings = Object.entries(CAUSES).flatMap(([cause, explain]) => {
    const explanation = explain(evidence);
    return explanation ? { cause: cause as Finding["cause"], ...explanation } : [];
  });
  // With no reward to learn from, whatever else the agent does follows from that.
  const last = findings.findIndex(({ cause }) => cause === "noReward");
  return last < 0 ? findings : findings.slice(0, last + 1);
}

/** A good agent may well be sure of itself, or push as hard as it can. Only a poor one is suspect. */
function playsPoorly({ random }: Evidence): boolean {
  return random?.verdict === "notBetter";
}

function endlessEpisodes({ model, agent, random, stepLimit }: Evidence): Explanation {
  const remedy =
    "If an episode can go on for ever, give the env a time limit, as with the env option maxEpisodeSteps.";
  const endsNone = !agent || agent.unfinished === agent.episodes;
  if (endsNone && model.numEpisodes === 0 && model.numTimesteps >= MIN_STEPS) {
    return {
      message: `No episode ended in ${figure(model.numTimesteps)} steps of training.`,
      remedy: `${remedy} Otherwise train for longer.`,
    };
  }
  if (!agent?.unfinished || random?.unfinished !== 0) return undefined;
  return {
    message: `${agent.unfinished} of the agent's ${agent.episodes} episodes had not ended after ${figure(stepLimit)} steps.`,
    remedy,
  };
}

function noReward({ history, agent, random }: Evidence): Explanation {
  const remedy =
    "Reward progress toward the goal, start some episodes near it, or begin from recorded play with pretrain().";
  const trained = history?.curve.length ? history.curve.reduce(joinPoints) : undefined;
  if (trained?.variance === 0 && trained.episodes >= MIN_EPISODES && history!.firstTimestep === 0) {
    const { episodes, meanReward } = trained;
    const message = `All ${figure(episodes)} episodes of training scored ${figure(meanReward)}, so there was nothing to learn from.`;
    return random?.verdict === "better" ? undefined : { message, remedy };
  }
  if (agent?.stdReward !== 0 || random?.verdict !== "notBetter") return undefined;
  if (random.stdReward !== 0 || random.lead !== 0) return undefined;
  return {
    message: `The agent and random play scored ${figure(agent.meanReward)} in every episode, so anything better is too rare to learn from.`,
    remedy,
  };
}

function samplingIsBetter({ sampled, random }: Evidence): Explanation {
  if (sampled?.verdict !== "notBetter" || !random) return undefined;
  // It must beat random play by more than luck, and owe over half of that to sampling.
  const gain = random.lead - sampled.lead;
  const error = Math.hypot(
    ...[sampled, random].map((one) => one.stdReward / Math.sqrt(one.episodes)),
  );
  if (gain <= 3 * error || -sampled.lead <= Math.max(gain / 2, 3 * error)) return undefined;
  return {
    message: `The agent scores ${figure(sampled.meanReward)} when it samples its actions. Always taking the likeliest one does much worse.`,
    remedy:
      "Play with deterministic: false (--stochastic), or train for longer. If it cannot see all that matters, give it memory with MlpLstmPolicy.",
  };
}

function scoresFell({ trend }: Evidence): Explanation {
  if (trend?.direction !== "fell") return undefined;
  return {
    message: "The agent lost much of what it had learned.",
    remedy: "Lower learningRate, and keep the best model with EvalCallback (--eval-freq).",
  };
}

function noBetterThanRandom(evidence: Evidence): Explanation {
  if (!playsPoorly(evidence)) return undefined;
  let remedy =
    "Train for longer. If that does not help, run checkEnv (steady-rl check), and see that the observation holds all that you would need to play well.";
  if (evidence.stuck || hasLowEntropy(evidence)) remedy = "A likely cause follows.";
  if (evidence.trend?.direction === "rising") remedy = "Train for longer.";
  return { message: "The agent is no better than random play.", remedy };
}

/** A constant may be the best there is, which only the user knows. So this is one finding, with an if. */
function noBetterThanConstant(evidence: Evidence): Explanation {
  const { constant, observationsChange, trend } = evidence;
  // With nothing to see, as in a bandit, only a better constant is of interest.
  if (!constant || (!observationsChange && constant.lead >= 0)) return undefined;
  const isAhead = constant.verdict === "better";
  if (isAhead && !isSlightLead(constant, evidence.random!)) return undefined;
  let advice =
    "see that the observation shows when to act otherwise, and that trying is not punished too hard. If the payoff comes late, raise gamma";
  if (hasLowEntropy(evidence)) advice = `the agent stopped exploring too soon: use ${MORE_ENTROPY}`;
  if (trend?.direction === "rising") advice = `train for longer. Failing that, ${advice}`;
  return {
    message: `The agent is ${isAhead ? "hardly" : "no"} better than always taking the action ${actionText(constant.action)}, which scores ${figure(constant.meanReward)}.`,
    remedy: `If good play needs more than that, ${advice}.`,
  };
}

function isSlightLead(constant: Rival, random: Rival): boolean {
  // Where random play is ruinous any lead looks slight beside it, though it may halve a cost.
  const cutsCost =
    constant.lead > -COST_SHARE * constant.meanReward && constant.meanReward + constant.lead < 0;
  return constant.lead < SLIGHT_SHARE * random.lead && !cutsCost;
}

function stuckAtBound(evidence: Evidence): Explanation {
  if (!evidence.stuck || !playsPoorly(evidence)) return undefined;
  const { path, element, bound, share } = evidence.stuck;
  return {
    message: `Element ${element} of ${partName("the action", path)} is at its bound, ${figure(bound)}, in ${Math.floor(100 * share)}% of steps.`,
    remedy:
      "Lower learningRate, and leave normalize on. If the best action lies beyond the bound, widen it.",
  };
}

function collapsedEntropy(evidence: Evidence): Explanation {
  if (!hasLowEntropy(evidence) || !playsPoorly(evidence)) return undefined;
  return {
    message: `The agent has stopped trying other actions: its entropy is down to ${figure(evidence.history!.entropy!)}.`,
    remedy: `Train anew with ${MORE_ENTROPY}.`,
  };
}

function hasLowEntropy({ history, actionSpace }: Evidence): boolean {
  const boxes = actionSpace.leaves.filter(({ space }) => space.type === "Box");
  const nGaussians = boxes.reduce((sum, { space }) => sum + space.size, 0);
  const low = nGaussians > 0 ? nGaussians * LOW_GAUSSIAN_ENTROPY : LOW_CHOICE_ENTROPY;
  return (history?.entropy ?? Infinity) < low;
}
