import { Actor } from "../actor/actor.js";
import { keepPlaying } from "../actor/run-actor.js";
import type { Start } from "../local/protocol.js";
import type { ActorLink } from "../transport.js";
import { readSpec } from "../messages/spec.js";
import { VERSION } from "../messages/unroll.js";
import { GradientStep } from "./gradient-step.js";
import { importExport } from "../../../vec-env/sources/module-source.js";
import type { BaseModel } from "../../model/base-model.js";

/** A worker that plays, and takes the gradient steps too. */
export async function runLearningActor(
  { spec: bytes, code, shared }: Start,
  link: ActorLink,
): Promise<void> {
  const { definition } = (await importExport(code.algorithm!)) as typeof BaseModel;
  const spec = await readSpec(bytes, code.network, definition);
  const actor = await Actor.open(spec, code, link);
  let step: GradientStep;
  // Compiled before the actor reports ready, so that the time does not count against rolloutTimeout.
  const open: ActorLink["open"] = async (envs) => {
    step = new GradientStep(actor, spec, definition, code.augment, shared!);
    await link.open?.(envs);
  };
  await keepPlaying(actor, { ...link, open }, async () => {
    actor.load(step.memory.weights);
    if (!(await actor.collect()) || !(await step.memory.claimStep(link.signal))) return false;
    const { header } = actor.unroll;
    await step.take(header[VERSION]);
    // The version counts shared steps, of which the main thread may not have heard yet.
    header[VERSION] = 0;
    await link.send(actor.pack());
    return true;
  });
}
