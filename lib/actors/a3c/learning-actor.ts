import { a3c, a3cObjective } from "../../algorithms/a3c.js";
import { Actor } from "../actor/actor.js";
import { keepPlaying } from "../actor/run-actor.js";
import type { Play } from "../local/protocol.js";
import { readSpec } from "../messages/spec.js";
import { VERSION } from "../messages/unroll.js";
import { GradientStep } from "./gradient-step.js";

/** A worker of A3C (Mnih et al. 2016, arXiv:1602.01783, algorithm S3). */
export const runLearningActor: Play = async ({ spec: bytes, code, shared }, link, onOpen) => {
  const spec = await readSpec(a3c, bytes, code.network);
  const actor = await Actor.open(spec, code, link);
  let step: GradientStep;
  const open: typeof onOpen = (envs) => {
    step = new GradientStep(actor, spec, a3cObjective(spec.parts.options), shared!);
    return onOpen(envs);
  };
  await keepPlaying(actor, open, async () => {
    actor.load(step.memory.weights);
    if (!(await actor.collect()) || !(await step.memory.claimStep(link.signal))) return false;
    const { header } = actor.unroll;
    step.take(header[VERSION]);
    // The version counts shared steps, of which the main thread may not have heard yet.
    header[VERSION] = 0;
    await link.send(actor.pack());
    return true;
  });
};
