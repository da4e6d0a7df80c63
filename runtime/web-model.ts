import { noiseFrom, type NoiseRecipe } from "../core/acting/noise.js";
import type { Actor } from "../core/acting/passes.js";
import { Player } from "../core/acting/player.js";
import type { AgentOptions, Crowd, CrowdOptions, ModelAgent } from "../core/acting/agent.js";
import type { Playing, PredictOptions, Prediction } from "../core/acting/player.js";
import type { Batch } from "../core/batch.js";
import { BOOLEAN, FRACTION, WHOLE, checkOption } from "../core/options/index.js";
import { messageOf } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import { Random, randomSeed } from "../core/random.js";
import { spaceFromJson, type Space, type SpaceValue } from "../core/spaces/index.js";
import { Preprocessing } from "../core/transforms/preprocessing.js";
import { SECTIONS, WEB_FORMAT_VERSION, decodeManifest, type Manifest } from "./format.js";
import { ModuleActor } from "./module-actor.js";
import { cannotLoad, notAnAgent, readModule, type WebModelSource } from "./read-module.js";
import { foreignImport } from "./sandbox.js";

const NO_OPTIONS = {};

/** An exported model. It plays as the model did, and all its agents share one copy of the weights. */
export class WebModel {
  /** One observation of the bare env, which is what an agent takes. */
  readonly rawObservationSpace: Space;
  readonly actionSpace: Space;
  readonly #player: Player;

  /** Use `loadModel`. */
  constructor(playing: Playing, actor: Actor) {
    const seed = randomSeed();
    this.rawObservationSpace = playing.preprocessing().rawSpace;
    this.actionSpace = playing.policy.actionSpace;
    this.#player = new Player({
      ...playing,
      random: { seed, get: (stream) => new Random(seed, stream) },
      actor: () => actor,
    });
  }

  /** Something to play with on raw observations. It keeps its own frame stack and recurrent state. */
  agent(options: AgentOptions = NO_OPTIONS): ModelAgent {
    return this.#player.agent(options);
  }

  /** The same for many members who come and go, by their ids. */
  crowd(options: CrowdOptions = NO_OPTIONS): Crowd {
    return this.#player.crowd(options);
  }

  /** Chooses actions and keeps nothing: the caller stacks any frames and passes any `state`. */
  predict(observations: Batch, options?: PredictOptions): Prediction<Batch>;
  predict<Action extends SpaceValue = SpaceValue>(
    observation: unknown,
    options?: PredictOptions,
  ): Prediction<Action>;
  predict(given: unknown, options: PredictOptions = NO_OPTIONS): Prediction<Batch | SpaceValue> {
    return this.#player.predict(given, options);
  }

  /** With gSDE, `predict` samples with the same noise until this is called. */
  resetNoise(): void {
    this.#player.resetNoise();
  }
}

/** Loads what `steady-rl export --format web` wrote. */
export async function loadModel(source: WebModelSource): Promise<WebModel> {
  const module = await readModule(source);
  const [section] = WebAssembly.Module.customSections(module, SECTIONS.manifest);
  if (!section) throw notAnAgent("some other WebAssembly module");
  let manifest: Manifest;
  try {
    manifest = decodeManifest(section);
    if (manifest.version === WEB_FORMAT_VERSION) {
      const foreign = foreignImport(module);
      if (foreign) throw new Error(`It imports ${inspect(foreign)}, which no export does.`);
      const playing = readPlaying(manifest);
      return new WebModel(playing, await ModuleActor.start(module, manifest, playing.policy));
    }
  } catch (cause) {
    throw cannotLoad(`the file is damaged. ${messageOf(cause)} Export it again.`, cause);
  }
  throw cannotLoad(
    `the file has format version ${inspect(manifest.version)}, but this runtime reads version ` +
      `${WEB_FORMAT_VERSION}. Take the runtime from the steady-rl that exported the file.`,
  );
}

/** Loads an exported model, and returns one agent of it. It samples unless `deterministic`. */
export async function loadAgent(
  source: WebModelSource,
  options?: AgentOptions,
): Promise<ModelAgent> {
  return (await loadModel(source)).agent(options);
}

function readPlaying(manifest: Manifest): Playing {
  const { stateSize, usesMasks, noise, gamma = 1 } = manifest;
  checkOption("The runtime", "gamma", gamma, FRACTION);
  checkOption("The runtime", "stateSize", stateSize, WHOLE);
  checkOption("The runtime", "usesMasks", usesMasks, BOOLEAN);
  checkNoise(noise);
  const preprocessing = Preprocessing.restore(manifest.preprocessing);
  return {
    policy: {
      observationSpace: preprocessing.outputSpace,
      actionSpace: spaceFromJson(manifest.actionSpace),
      noise: noiseFrom(noise),
      stateSize,
    },
    preprocessing: () => preprocessing,
    usesMasks: () => usesMasks,
    gamma: () => gamma,
  };
}

function checkNoise({ size, normal, isHeld = false, rate = 1 }: NoiseRecipe): void {
  checkOption("The runtime", "noise size", size, WHOLE);
  for (const { start, length } of normal) {
    checkOption("The runtime", "noise start", start, WHOLE);
    checkOption("The runtime", "noise length", length, { ...WHOLE, maximum: size - start });
  }
  checkOption("The runtime", "isHeld", isHeld, BOOLEAN);
  checkOption("The runtime", "noise rate", rate, FRACTION);
}
