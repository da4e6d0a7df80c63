import { Random, type Batch, type Space } from "../../core/index.js";
import { hasOpponent } from "../../vec-env/multi-agent/opponents.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { rawView } from "../../vec-env/wrappers/vec/raw-view.js";
import { agentFor } from "../evaluation/play.js";
import type { Model } from "../model.js";
import { ActionRecord, type StuckAction } from "./action-record.js";
import { RandomActor, constantActions, constantActor } from "./baselines.js";
import { Contest, Entrant, leadOf, type Score, type Verdict } from "./contest.js";
import type { TrainingHistory } from "./training-history.js";
import { trendOf, type Trend } from "./trend.js";

/** Another way of playing, beside the agent's. */
export interface Rival extends Score {
  /** The agent's against it. */
  verdict: Verdict;
  /** By how much the agent is ahead, in the episodes that both played. */
  lead: number;
}

/** All that a diagnosis is drawn from. A score is null where no episode of it was played. */
export interface Evidence {
  model: Model;
  history: TrainingHistory | undefined;
  /** Whether it trained against itself in a contest, where scores say nothing of its strength. */
  playedItself: boolean;
  trend: Trend | null;
  actionSpace: Space;
  stepLimit: number;
  agent: Score | null;
  random: Rival | null;
  /** The agent itself, drawing its actions at random from its policy. */
  sampled: Rival | null;
  /** The best that was tried. */
  constant: (Rival & { action: Batch }) | null;
  stuck: StuckAction | undefined;
  observationsChange: boolean;
}

/** An episode is cut off at this many times the mean length in training, but not before so many steps. */
const [LENGTHS, MIN_STEP_LIMIT] = [20, 10_000];
/** Sampling matters only where it helps a lot, which few episodes show. */
const SAMPLED_EPISODES = 20;

/** Plays until all is clear or `signal` aborts. What matters most comes first. */
export async function gatherEvidence(
  model: Model,
  env: VecEnv,
  { history, seed, signal }: { history?: TrainingHistory; seed: number; signal: AbortSignal },
): Promise<Evidence> {
  const { actionSpace } = env;
  const meanLength = model.numEpisodes > 0 ? model.numTimesteps / model.numEpisodes : 0;
  const stepLimit = Math.max(MIN_STEP_LIMIT, Math.ceil(LENGTHS * meanLength));
  const contest = new Contest(rawView(env), { seed, stepLimit, signal });
  const actions = new ActionRecord(await agentFor(model, env, { seed }), actionSpace);
  const agent = new Entrant(actions);
  const challenge = async (actor: Entrant["actor"], episodes?: number): Promise<Rival | null> => {
    const rival = new Entrant(actor);
    const verdict = await contest.compare(agent, rival, episodes);
    const { score } = rival;
    return score && { ...score, verdict, lead: leadOf(agent, rival).lead };
  };

  const generator = new Random(seed, "baselines");
  const randomActor = new RandomActor(actionSpace, generator);
  const random = await challenge(randomActor);
  let constant: Evidence["constant"] = null;
  for (const action of random?.verdict === "better" ? constantActions(actions.typical()) : []) {
    const rival = await challenge(constantActor(action, generator));
    if (!rival || rival.verdict === "unclear") continue;
    const isBest = !constant || rival.lead < constant.lead || rival.verdict === "notBetter";
    if (isBest) constant = { ...rival, action };
    if (rival.verdict === "notBetter") break;
  }
  const sampler = await agentFor(model, env, { deterministic: false, seed });
  const sampled = await challenge(sampler, SAMPLED_EPISODES);

  const trainingEnv = model.getEnv();
  const playedItself = hasOpponent(env) && !!trainingEnv && !hasOpponent(trainingEnv);
  return {
    ...{ model, history, actionSpace, stepLimit, random, sampled, constant, playedItself },
    trend: history && !playedItself ? trendOf(history.curve, history.firstTimestep ?? 0) : null,
    agent: agent.score,
    stuck: actions.findStuck(),
    observationsChange: randomActor.sawChange,
  };
}
