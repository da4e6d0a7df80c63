import { Batch, type Serializable, type SpaceValue } from "../../../core/index.js";
import type { VecActions, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

/**
 * Changes every observation of a VecEnv, terminal ones included. Define `observation`, and set
 * `observationSpace` in the constructor if it changes too.
 */
export abstract class VecObservationWrapper extends VecEnvWrapper {
  /** The new form of one observation of env `index`. */
  protected abstract observation(observation: SpaceValue, index: number): unknown;

  override async reset(options?: VecResetOptions): Promise<Batch> {
    return this.#transform(await this.venv.reset(options));
  }

  override async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.venv.step(actions);
    result.infos.forEach((info, index) => {
      if (info.terminalObservation === undefined) return;
      const terminal = new Batch(this.observationSpace, 1);
      terminal.set(0, this.observation(info.terminalObservation, index));
      info.terminalObservation = terminal.at(0);
    });
    result.observations = this.#transform(result.observations);
    return result;
  }

  override async setState(state: Serializable): Promise<Batch> {
    return this.#transform(await super.setState(state));
  }

  #transform(observations: Batch): Batch {
    const out = new Batch(this.observationSpace, observations.size).standFor(observations);
    for (let row = 0; row < out.size; row++)
      out.set(row, this.observation(observations.at(row), row));
    return out;
  }
}
