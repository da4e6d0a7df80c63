import { UsageError, originOf } from "../../../core/index.js";
import type { Batch, Origin, Serializable } from "../../../core/index.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { transformLayersOf, vecLayersOf } from "./transform-layers.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";
import { VecNormalize } from "./vec-normalize.js";

/**
 * `env` without the effects of its VecNormalize and VecFrameStack: single raw frames and raw
 * rewards, and no statistics learn. All its other wrappers still see every step.
 */
export function rawView(env: VecEnv): VecEnv {
  const { bare } = transformLayersOf(env);
  const normalizers = vecLayersOf(env).filter((layer) => layer instanceof VecNormalize);
  return bare === env && normalizers.length === 0 ? env : new RawView(env, bare, normalizers);
}

class RawView extends VecEnvWrapper {
  readonly hidesLayers = true;
  readonly #normalizers: readonly VecNormalize[];
  readonly #isTransformed: boolean;

  constructor(env: VecEnv, bare: VecEnv, normalizers: readonly VecNormalize[]) {
    super(env);
    const { stack, normalize } = transformLayersOf(env);
    this.observationSpace = bare.observationSpace;
    this.#normalizers = normalizers;
    this.#isTransformed = !!stack || !!normalize?.normalizer.options.normObs;
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    return this.#unwrap(await this.#evaluating(() => this.venv.reset(options)));
  }

  override async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.#evaluating(() => this.venv.step(actions));
    if (!this.#isTransformed) return result;
    for (const info of result.infos) {
      if (info.terminalObservation === undefined) continue;
      info.terminalObservation = framesOf(originOf(info.terminalObservation)).at(0);
    }
    result.observations = this.#unwrap(result.observations);
    return result;
  }

  override async setState(state: Serializable): Promise<Batch> {
    return this.#unwrap(await this.venv.setState(state));
  }

  #unwrap(observations: Batch): Batch {
    return this.#isTransformed
      ? framesOf(observations.origin).standFor(observations)
      : observations;
  }

  async #evaluating<Result>(call: () => Promise<Result>): Promise<Result> {
    for (const normalizer of this.#normalizers) normalizer.isEvaluating = true;
    try {
      return await call();
    } finally {
      for (const normalizer of this.#normalizers) normalizer.isEvaluating = false;
    }
  }
}

function framesOf(origin: Origin | undefined): Batch {
  if (origin) return origin.frames;
  throw new UsageError(
    "A wrapper around VecNormalize or VecFrameStack replaces their observations, so the raw ones " +
      "are lost. Put that wrapper inside them, or base it on VecObservationWrapper.",
  );
}
