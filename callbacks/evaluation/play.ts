import { rescaledBox, unrepeatable } from "../../core/acting/wrapping.js";
import { OptionError, SpaceError, inspect, isThenable } from "../../core/index.js";
import type { Batch, Space } from "../../core/index.js";
import { sameLayout } from "../../core/transforms/leaves.js";
import { Pacer } from "../../host/pacer.js";
import { DummyVecEnv, toVecEnv } from "../../vec-env/dummy-vec-env.js";
import type { Awaitable, Env, EnvSource } from "../../vec-env/env.js";
import { makeVecEnv } from "../../vec-env/make-vec-env.js";
import { recipeOf, type EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { layersOf } from "../../vec-env/stepping/env-results.js";
import { checkTradesAlike } from "../../vec-env/trading/provenance.js";
import { awaitPendingCall, notePendingCall } from "../../vec-env/pending-call.js";
import type { OwnVecEnv, VecEnv, VecStepResult } from "../../vec-env/vec-env.js";
import { GAVE_UP, Wait } from "../../vec-env/waiting.js";
import { rawView } from "../../vec-env/wrappers/vec/raw-view.js";
import { vecLayersOf } from "../../vec-env/wrappers/vec/transform-layers.js";
import type { PlayingModel } from "../model.js";
import { EpisodeLengths } from "./endless-episodes.js";
import type { MultiAgentEnv } from "../../vec-env/multi-agent/multi-agent-env.js";
import { MultiAgentVecEnv } from "../../vec-env/multi-agent/multi-agent-vec-env.js";

/** An env to play in, or the source to make one from, alone or with `envOptions` and `wrappers`. */
export type PlayEnv = OwnVecEnv | Env | MultiAgentEnv | EnvSource | EnvRecipe;

export interface PlayOptions {
  /** Takes the likeliest action rather than sampling. Defaults to true. */
  deterministic?: boolean;
  /** Seeds the envs' starts and any sampling. */
  seed?: number;
  /** Stops playing, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

interface LoopOptions extends PlayOptions {
  /** Give it where episodes must end. It is added to the warning of one that does not. */
  advice?: string;
}

/** Shorter than the wait for a hook, so that EvalCallback has time to record that it was cut short. */
const STOP_PATIENCE_MS = 2000;

export function makeFromRecipe({ source, ...options }: EnvRecipe): Promise<VecEnv> {
  return makeVecEnv(source, options);
}

/** Lends `use` a VecEnv. One made from a source is closed afterwards; the caller's own is not. */
export async function withVecEnv<Result>(
  given: PlayEnv,
  use: (env: VecEnv) => Promise<Result>,
): Promise<Result> {
  const recipe = recipeOf(given);
  if (!recipe) return use(toVecEnv(given as OwnVecEnv | Env));
  const env = await makeFromRecipe(recipe);
  try {
    return await use(env);
  } finally {
    await env.close();
  }
}

/** Chooses an action for each row of raw observations. */
export interface Actor {
  act(observations: Batch): Awaitable<Batch>;
}

/** Called once after the reset, with nothing, and then after each step with what led to it. */
type GoOn = (result?: VecStepResult, observations?: Batch, actions?: Batch) => Awaitable<boolean>;

/** Resets `env` and lets the model act in it for as long as `goOn` says. */
export async function play(
  model: PlayingModel,
  env: VecEnv,
  options: LoopOptions,
  goOn: GoOn,
): Promise<boolean> {
  // The agent applies the model's own normaliser and frame stack.
  return playWith(await agentFor(model, env, options), rawView(env), options, goOn);
}

/** An agent that is about to play in `env`. */
export async function agentFor(
  model: PlayingModel,
  env: VecEnv,
  { deterministic = true, seed }: PlayOptions,
): Promise<Actor> {
  checkFits(model, env);
  const trainingEnv = model.getEnv();
  if (trainingEnv && trainingEnv !== env && sharesEnvs(env, trainingEnv)) {
    // The model watches its own VecEnv to tell whether its running episodes still stand.
    await rawView(trainingEnv).reset();
  }
  return model.agent({ deterministic, seed, wrapped: !playsBare(model, env) });
}

/** `play`, for anything that acts. Gives false if the signal ended it. */
export async function playWith(
  actor: Actor,
  env: VecEnv,
  { seed, signal, advice }: LoopOptions,
  goOn: GoOn,
): Promise<boolean> {
  const wait = new Wait("vecEnv");
  const lengths = advice === undefined ? undefined : new EpisodeLengths(env, advice);
  const loop = async (): Promise<boolean> => {
    await awaitPendingCall(env);
    let call = wait.begin("The env's reset()");
    let observations = await env.reset({ seed });
    if (!wait.end(call)) return false;
    let verdict = goOn();
    for (const pacer = new Pacer(); ;) {
      if (isThenable(verdict)) {
        call = wait.begin("Rendering");
        verdict = await verdict;
        if (!wait.end(call)) return false;
      }
      if (!verdict) return true;
      if (signal?.aborted) return false;
      let actions = actor.act(observations);
      if (isThenable(actions)) {
        call = wait.begin("Choosing an action");
        actions = await actions;
        if (!wait.end(call)) return false;
      }
      call = wait.begin("The env's step()");
      const result = await env.step(actions);
      const seen = observations;
      observations = result.observations;
      if (!env.autoReset && result.dones.includes(true)) {
        const indices = result.dones.flatMap((done, index) => (done ? [index] : []));
        observations = await env.reset({ indices });
      }
      if (!wait.end(call)) return false;
      lengths?.count(result);
      const pause = pacer.tick();
      if (pause) await pause.then(() => lengths?.look());
      verdict = goOn(result, seen, actions);
    }
  };
  const playing = loop();
  const isStopping = (): boolean => !!signal?.aborted;
  const outcome = await wait.watch(playing, { isStopping, patienceMs: STOP_PATIENCE_MS });
  if (outcome === GAVE_UP) notePendingCall(env, playing);
  return outcome === true;
}

/** Refuses an env that the model cannot play in, as far as that shows without a step. */
export function checkFits(model: PlayingModel, env: VecEnv): void {
  if (typeof model?.agent !== "function") {
    throw new OptionError(
      `The model is ${inspect(model)} but must be a model, such as await loadModel(path) gives.`,
    );
  }
  if (!env.actionSpace.equals(model.actionSpace) && !playsBare(model, env)) {
    throw misfit("action", env.actionSpace, model.actionSpace);
  }
  const trainingEnv = model.getEnv();
  const [given, needed] = [env, trainingEnv ?? env].map((one) => rawView(one).observationSpace);
  if (!sameLayout(given, needed)) throw misfit("observation", given, needed);
  checkTradesAlike(model.provenance ?? [], env.provenance ?? []);
}

/** Whether stepping one would move an env of the other, whatever is wrapped around them. */
export function sharesEnvs(a: VecEnv, b: VecEnv): boolean {
  const [ofA, ofB] = [a, b].map((env) =>
    vecLayersOf(env).flatMap((layer): object[] =>
      layer instanceof MultiAgentVecEnv
        ? [layer.venv, ...layer.worlds]
        : layer instanceof DummyVecEnv
          ? layer.envs.flatMap(layersOf)
          : [layer],
    ),
  );
  return ofA.some((part) => ofB.includes(part));
}

/** Whether `env` lacks the RescaleAction of the model's training, which its agent then makes up for. */
function playsBare({ playing, actionSpace }: PlayingModel, env: VecEnv): boolean {
  const wrapping = playing?.wrapping?.() ?? [];
  const bare = rescaledBox(wrapping, actionSpace);
  return !!bare?.equals(env.actionSpace) && unrepeatable(wrapping).length === 0;
}

function misfit(kind: string, ofEnv: Space, ofModel: Space): SpaceError {
  return new SpaceError(
    `The env's ${kind} space is ${ofEnv.toString()} but the model's is ${ofModel.toString()}. ` +
      `Use the env that the model was trained on, with the same wrappers.`,
  );
}
