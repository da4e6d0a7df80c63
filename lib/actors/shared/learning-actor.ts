import { Actor } from "../actor/actor.js";
import { keepPlaying } from "../actor/run-actor.js";
import type { Play } from "../local/protocol.js";
import { readSpec } from "../messages/spec.js";
import { VERSION } from "../messages/unroll.js";
import { GradientStep } from "./gradient-step.js";
import { importExport } from "../../../vec-env/sources/module-source.js";
import type { BaseModel } from "../../model/base-model.js";

/** A worker that plays, and takes the gradient steps too. */
export const runLearningActor: Play = async ({ spec: bytes, code, shared }, link, onOpen) => {
  const { definition } = (await importExport(code.algorithm!)) as typeof BaseModel;
  const spec = await readSpec(bytes, code.network, definition);
  const actor = await Actor.open(spec, code, link);
  let step: GradientStep;
  const open: typeof onOpen = (envs) => {
    step = new GradientStep(actor, spec, definition, code.augment, shared!);
    return onOpen(envs);
  };
  await keepPlaying(actor, open, async () => {
    actor.load(step.memory.weights);
    if (!(await actor.collect()) || !(await step.memory.claimStep(link.signal))) return false;
    const { header } = actor.unroll;
    await step.take(header[VERSION]);
    // The version counts shared steps, of which the main thread may not have heard yet.
    header[VERSION] = 0;
    await link.send(actor.pack());
    return true;
  });
};
