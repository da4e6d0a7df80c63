import { readSpec } from "../messages/spec.js";
import type { ActorCode, ActorLink } from "../transport.js";
import { Actor } from "./actor.js";

/**
 * Plays for an IMPALA learner until the link's signal aborts, or the envs are due to be recycled.
 * Refuses an env or transforms that do not fit the run.
 */
export async function runActor(spec: Uint8Array, code: ActorCode, link: ActorLink): Promise<void> {
  const actor = await Actor.open(await readSpec(spec, code.network), code, link);
  await keepPlaying(actor, link, async () => {
    const weights = await link.weights();
    if (weights) actor.load(actor.weightsFormat.decode(weights));
    if (await actor.collect()) await link.send(actor.pack());
    return !link.signal.aborted;
  });
}

/** Calls `playRollout` until it gives false or the envs are due to be recycled, and then closes the actor. */
export async function keepPlaying(
  actor: Actor,
  link: ActorLink,
  playRollout: () => Promise<boolean>,
): Promise<void> {
  try {
    await link.open?.(actor.envs);
    while ((await playRollout()) && !actor.needsRecycling);
  } catch (error) {
    // The first error is the cause; any from closing would only hide it.
    await actor.close().catch(() => {});
    throw error;
  }
  await actor.close();
}
