import { SIGNAL, WHOLE, checkOptions, number, rule } from "../../core/options/index.js";
import { Random, UsageError } from "../../core/index.js";
import { checkFits, sharesEnvs, withVecEnv, type PlayEnv } from "../evaluation/play.js";
import type { Model } from "../model.js";
import { findCauses, type Finding } from "./causes.js";
import type { Score } from "./contest.js";
import { gatherEvidence, type Evidence, type Rival } from "./evidence.js";
import { TrainingHistory, type CurvePoint } from "./training-history.js";
import type { Trend } from "./trend.js";
import { actionText, scoreLine, trendLine } from "./wording.js";
import { forScoring } from "../../vec-env/multi-agent/constant-sum.js";

/** The options of `diagnose`. */
export interface DiagnoseOptions {
  /** The callback that watched training. Without it there is no trend, and fewer causes show. */
  history?: TrainingHistory;
  /** The most time to play for. Defaults to 10. */
  seconds?: number;
  /** Seeds the episodes. By default it follows from the model's seed. */
  seed?: number;
  /** Ends the play early. The diagnosis then rests on the episodes so far. */
  signal?: AbortSignal;
}

/** What `diagnose` returns. It is plain data, and a score is null where there was no time for it. */
export interface Diagnosis {
  /** The model's `numTimesteps`. */
  timesteps: number;
  /** With the likeliest actions. */
  agent: Score | null;
  random: Rival | null;
  /** The best constant action of those tried. They are tried if the agent beats random play. */
  constant: (Rival & { action: string }) | null;
  /** The agent, with sampled actions. */
  sampled: Rival | null;
  trend: Trend | null;
  /** The returns of training, in at most 200 points. */
  curve: CurvePoint[];
  /** Empty if nothing looks wrong. */
  findings: Finding[];
  /** All of it in a few plain lines. */
  text: string;
}

/** A timer cannot be set for much longer. */
const MAX_SECONDS = 1_000_000;

/**
 * Sets an agent beside random play and constant actions, and names any likely cause of failure. It
 * plays in `env`, which must not be the one of training, and changes nothing in the model.
 */
export async function diagnose(
  model: Model,
  env: PlayEnv,
  options: DiagnoseOptions = {},
): Promise<Diagnosis> {
  checkOptions("diagnose", options, {
    history: rule("a TrainingHistory", (given) => given instanceof TrainingHistory),
    seconds: number({ exclusiveMinimum: 0, maximum: MAX_SECONDS }),
    seed: WHOLE,
    signal: SIGNAL,
  });
  return withVecEnv(env, async (vecEnv) => {
    checkFits(model, vecEnv);
    const trainingEnv = model.getEnv();
    if (trainingEnv && sharesEnvs(vecEnv, trainingEnv)) {
      throw new UsageError(
        "diagnose was given the env that the model trains on, whose episodes it would cut short. " +
          "Give it another, or a source such as () => new MyEnv().",
      );
    }
    const {
      history,
      seconds = 10,
      seed = new Random(model.seed, "diagnosis").bits() >>> 1,
    } = options;
    const clock = new AbortController();
    const timer = setTimeout(() => clock.abort(), 1000 * seconds);
    const signal = AbortSignal.any([clock.signal, options.signal ?? clock.signal]);
    try {
      return conclude(
        await gatherEvidence(model, await forScoring(vecEnv), { history, seed, signal }),
      );
    } finally {
      clearTimeout(timer);
    }
  });
}

function conclude(evidence: Evidence): Diagnosis {
  const { model, history, agent, random, constant, sampled, trend } = evidence;
  const findings = findCauses(evidence);
  const lines = [
    scoreLine(evidence),
    ...(history && !evidence.playedItself ? [trendLine(evidence)] : []),
    ...findings.map(({ message, remedy }) => `- ${message} ${remedy}`),
  ];
  return {
    timesteps: model.numTimesteps,
    agent,
    random,
    constant: constant && { ...constant, action: actionText(constant.action) },
    sampled,
    trend,
    curve: [...(history?.curve ?? [])],
    findings,
    text: lines.join("\n"),
  };
}
