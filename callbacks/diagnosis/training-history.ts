import { BaseCallback } from "../callback.js";
import type { EpisodeEndEvent, TrainingStartEvent, UpdateEvent } from "../events.js";

/** Some episodes of training that ended one after another. */
export interface CurvePoint {
  /** When the last of them ended. */
  timestep: number;
  episodes: number;
  meanReward: number;
  /** Of their returns. */
  variance: number;
}

/** Beyond this, neighbouring points are joined, so a run of any length takes the same memory. */
const MAX_POINTS = 200;

/** A callback that notes what `diagnose` needs to know of training. It has no work at each step. */
export class TrainingHistory extends BaseCallback {
  /** The returns of training. */
  curve: CurvePoint[] = [];
  /** Where it began to watch. */
  firstTimestep: number | undefined;
  /** Of the policy at the last update, if the algorithm reports `entropyLoss` or `entropy`. */
  entropy: number | undefined;
  #episodesPerPoint = 1;

  override onTrainingStart({ numTimesteps }: TrainingStartEvent): void {
    this.firstTimestep ??= numTimesteps;
  }

  override onEpisodeEnd({ numTimesteps, episode }: EpisodeEndEvent): void {
    const point = { timestep: numTimesteps, episodes: 1, meanReward: episode.reward, variance: 0 };
    const { curve } = this;
    const last = curve.at(-1);
    if (last && last.episodes < this.#episodesPerPoint) {
      curve[curve.length - 1] = joinPoints(last, point);
      return;
    }
    if (curve.length === MAX_POINTS) {
      this.curve = curve.flatMap((one, i) => (i % 2 ? joinPoints(curve[i - 1], one) : []));
      this.#episodesPerPoint *= 2;
    }
    this.curve.push(point);
  }

  override onUpdate({ metrics: { entropyLoss, entropy } }: UpdateEvent): void {
    this.entropy = entropyLoss === undefined ? entropy : -entropyLoss;
  }
}

export function joinPoints(earlier: CurvePoint, later: CurvePoint): CurvePoint {
  const episodes = earlier.episodes + later.episodes;
  const share = later.episodes / episodes;
  const gap = later.meanReward - earlier.meanReward;
  return {
    timestep: later.timestep,
    episodes,
    meanReward: earlier.meanReward + share * gap,
    variance: (1 - share) * (earlier.variance + share * gap ** 2) + share * later.variance,
  };
}
