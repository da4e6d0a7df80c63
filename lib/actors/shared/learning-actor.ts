import { Actor } from "../actor/actor.js";
import { keepPlaying } from "../actor/run-actor.js";
import type { Start } from "../local/protocol.js";
import type { ActorLink } from "../transport.js";
import { readSpec } from "../messages/spec.js";
import { VERSION } from "../messages/unroll.js";
import { GradientStep } from "./gradient-step.js";
import { importExport } from "../../../vec-env/sources/module-source.js";
import type { BaseModel } from "../../model/base-model.js";
import { OptionError, inspect } from "../../../core/index.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import type { Algorithm } from "../../model/algorithm.js";
import { SavedModel } from "../../model/saved-model.js";

/** A worker that plays, and takes the gradient steps too. */
export async function runLearningActor(
  { spec: bytes, code, shared }: Start,
  link: ActorLink,
): Promise<void> {
  const definition = await importAlgorithm(
    code.algorithm!,
    (await SavedModel.read(bytes)).algorithm,
  );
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

async function importAlgorithm(source: ModuleSource, name: string): Promise<Algorithm> {
  const exported = (await importExport(source)) as Partial<typeof BaseModel> | null;
  const title = exported?.definition?.optionSchema.title;
  if (title === name) return exported!.definition!;
  throw new OptionError(
    `${name}'s sharedActors() names the export "${source.export ?? "default"}" of ` +
      `${String(source.module)}, which is ${title ? `the algorithm ${title}` : inspect(exported)}. ` +
      `It must be ${name} itself, as defineAlgorithm returns it.`,
  );
}
