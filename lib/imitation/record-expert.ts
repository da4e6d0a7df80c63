import { BOOLEAN, COUNT, NAMES, SIGNAL, WHOLE, checkOptions } from "../../core/options/index.js";
import { EpisodeQuota } from "../../callbacks/evaluation/episode-quota.js";
import { agentFor, playWith, withVecEnv } from "../../callbacks/evaluation/play.js";
import type { Actor, PlayEnv, PlayOptions } from "../../callbacks/evaluation/play.js";
import type { Model } from "../../callbacks/model.js";
import { inUnitsOf } from "../../core/acting/rescaled-actions.js";
import { Batch, EnvError, SpaceError, inspect, isThenable, messageOf } from "../../core/index.js";
import type { SpaceValue } from "../../core/index.js";
import type { Info } from "../../vec-env/env.js";
import { distinctProvenance } from "../../vec-env/stepping/env-kind.js";
import { hasOutcome, type VecEnv, type VecStepResult } from "../../vec-env/vec-env.js";
import { rawView } from "../../vec-env/wrappers/vec/raw-view.js";
import { StepsBuilder, type StepSource } from "./dataset/steps-builder.js";
import type { Steps } from "./dataset/steps.js";
import { ExpertDataset } from "./expert-dataset.js";

/** What an expert function is told beside the observation. */
export interface ExpertContext {
  envIndex: number;
  episodeStart: boolean;
  /** For an env with `actionMask()`: 1 for each action that is allowed. */
  actionMask: Uint8Array | undefined;
}

/** Chooses the action for one raw observation. It may be async, as where a person plays. */
export type ExpertFunction<Observation = SpaceValue> = (
  observation: Observation,
  context: ExpertContext,
) => unknown;

/** The options of `recordExpert`. */
export interface RecordExpertOptions extends PlayOptions {
  /** Default 10. */
  nEpisodes?: number;
  /** Keys of the env's info whose numbers are kept with each step. */
  infoKeywords?: readonly string[];
  /** Stops early, with the episodes that have ended. If there are none, it rejects. */
  signal?: AbortSignal;
}

/** Lets a model or a function play whole episodes, and keeps what it saw and did. */
export async function recordExpert<Observation = SpaceValue>(
  expert: Model | ExpertFunction<Observation>,
  env: PlayEnv,
  options: RecordExpertOptions = {},
): Promise<ExpertDataset> {
  checkOptions("recordExpert", options, {
    nEpisodes: COUNT,
    infoKeywords: NAMES,
    deterministic: BOOLEAN,
    seed: WHOLE,
    signal: SIGNAL,
  });
  return withVecEnv(env, async (wrapped) => {
    const actor =
      typeof expert === "function"
        ? functionActor(expert as ExpertFunction, wrapped)
        : await agentFor(expert, wrapped, options);
    // A model's actions pass on what it has learned.
    const learned = typeof expert === "function" ? [] : (expert.provenance ?? []);
    const provenance = distinctProvenance([...learned, ...(wrapped.provenance ?? [])]);
    return record(actor, rawView(wrapped), provenance, options);
  });
}

async function record(
  actor: Actor,
  env: VecEnv,
  provenance: Steps["provenance"],
  { nEpisodes = 10, infoKeywords = [], seed, signal }: RecordExpertOptions,
): Promise<ExpertDataset> {
  const builder = new StepsBuilder(env);
  const quota = new EpisodeQuota(env, nEpisodes);
  const running = Array.from(quota.tickets, (): StepSource[] => []);
  /** By row: the step of its last action, whose reward may come later. */
  const acted: StepSource[] = [];
  const last = new Batch(env.observationSpace, 1);

  const store = (result: VecStepResult, observations: Batch, actions: Batch): void => {
    const { rewards, dones, terminated } = result;
    const infos = Object.fromEntries(infoKeywords.map((key) => [key, numbers(result.infos, key)]));
    const step = { observations, actions, rewards, infos, actionMasks: observations.actionMasks };
    quota.admit(observations);
    for (let i = 0; i < running.length; i++) {
      if (observations.acting?.[i] !== 0) acted[i] = step;
      if (quota.tickets[i] < 0 || !hasOutcome(result, i)) continue;
      running[i].push(acted[i] === step ? step : { ...acted[i], rewards, infos });
      if (!dones[i]) continue;
      for (const earlier of running[i].splice(0)) builder.addStep(earlier, i);
      last.set(0, result.infos[i].terminalObservation ?? result.observations.at(i));
      builder.endEpisode(last, 0, Number(terminated[i]));
      quota.end(i);
    }
  };
  await playWith(actor, env, { seed, signal, advice: "" }, (result, observations, actions) => {
    if (result) store(result, observations!, actions!);
    return builder.episodes < nEpisodes;
  });
  if (builder.episodes === 0) signal?.throwIfAborted();

  const steps = builder.finish(provenance);
  const missing = infoKeywords.find((key) => steps.infos[key].every(Number.isNaN));
  if (missing === undefined) return new ExpertDataset(steps);
  throw new EnvError(`infoKeywords has ${inspect(missing)}, but no step's info had that number.`);
}

/** NaN where an info lacks the key. */
function numbers(infos: readonly Info[], key: string): number[] {
  return infos.map((info, envIndex) => {
    const value = info[key] ?? NaN;
    if (typeof value === "number" || typeof value === "boolean") return Number(value);
    throw new EnvError(
      `Env ${envIndex}'s info.${key} is ${inspect(value)}, but infoKeywords keeps only numbers ` +
        `and booleans. Give each number a key of its own.`,
      { envIndex },
    );
  });
}

function functionActor(expert: ExpertFunction, { actionSpace }: VecEnv): Actor {
  return {
    async act(observations) {
      const { size, episodeStarts, actionMasks } = observations;
      const flags = (actionMasks?.length ?? 0) / size;
      const actions = new Batch(actionSpace, size);
      for (let envIndex = 0; envIndex < size; envIndex++) {
        if (observations.acting?.[envIndex] === 0) continue;
        const chosen = expert(observations.at(envIndex), {
          envIndex,
          episodeStart: episodeStarts![envIndex],
          actionMask: actionMasks?.slice(envIndex * flags, (envIndex + 1) * flags),
        });
        const action: unknown = isThenable(chosen) ? await chosen : chosen;
        try {
          actions.set(envIndex, inUnitsOf(actionSpace, action));
        } catch (cause) {
          throw new SpaceError(`The expert's action does not fit. ${messageOf(cause)}`, { cause });
        }
      }
      return actions;
    },
  };
}
