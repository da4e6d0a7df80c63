/** A rollout, time-major: element `t · nEnvs + env`. */
export interface Trajectories {
  readonly nSteps: number;
  readonly nEnvs: number;
  /** Where an episode was cut short, the reward must already include γ V(final observation). */
  readonly rewards: Float32Array;
  /** 1 where a step ended its episode. */
  readonly dones: Uint8Array;
  readonly values: Float32Array;
  /** `[nEnvs]`: the values of the observations after the last step. */
  readonly lastValues: Float32Array;
  /** A step of weight 0 did not happen: the step before it leads to the one after it. */
  readonly weights?: Float32Array;
}

/**
 * Generalized advantage estimation (Schulman et al. 2016, arXiv:1506.02438).
 *   δ[t] = r[t] + γ V[t+1] − V[t]      A[t] = δ[t] + γλ A[t+1]      R[t] = A[t] + V[t]
 *
 * Writes only `advantages` and `returns`.
 */
export function gae(
  trajectories: Trajectories,
  gamma: number,
  lambda: number,
  advantages: Float32Array,
  returns: Float32Array,
): void {
  const { nSteps, nEnvs, rewards, dones, values, lastValues, weights } = trajectories;
  for (let env = 0; env < nEnvs; env++) {
    let advantage = 0;
    let nextValue = lastValues[env];
    for (let i = (nSteps - 1) * nEnvs + env; i >= 0; i -= nEnvs) {
      if (weights?.[i] === 0) {
        advantages[i] = 0;
        returns[i] = values[i];
        continue;
      }
      // Envs reset themselves, so after a done the next row is another episode.
      const discount = dones[i] ? 0 : gamma;
      advantage = rewards[i] + discount * nextValue - values[i] + discount * lambda * advantage;
      nextValue = values[i];
      advantages[i] = advantage;
      returns[i] = advantage + nextValue;
    }
  }
}
