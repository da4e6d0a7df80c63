import { isMaskable } from "../../../core/acting/action-masks.js";
import { joinBytes } from "../../../core/copy-arrays.js";
import { WEB_FORMAT_VERSION, encodeManifest, type Manifest } from "../../../runtime/format.js";
import { stateSizeOf, type ExportedModel } from "../exported-model.js";
import { compilePasses } from "./compile-passes.js";
import { MemoryImage } from "./memory-image.js";
import { joinSections } from "./sections.js";

/** The file that `steady-rl/runtime` loads. A model that trains by searching keeps its critic. */
export function encodeWeb(
  model: ExportedModel,
  withCritic = "simulations" in model.options,
): Uint8Array {
  const { playing } = model;
  const { observationSpace, actionSpace, noise } = playing.policy;
  // Any model with choices accepts a mask. Without one, the runtime allows every action.
  const masked = isMaskable(actionSpace);
  const judges = withCritic ? "all" : "actor";
  const graph = model.inferenceGraph({ samples: true, masked, judges, actorOnly: true });
  const image = new MemoryImage();
  try {
    const { code, passes } = compilePasses(graph, model.getParameters(), observationSpace, image);
    const data = image.stored.map((a) => new Uint8Array(a.buffer, a.byteOffset, a.byteLength));
    const manifest: Manifest = {
      version: WEB_FORMAT_VERSION,
      preprocessing: playing.preprocessing().save(),
      actionSpace: actionSpace.toJSON(),
      noise,
      stateSize: stateSizeOf(graph),
      usesMasks: playing.usesMasks(),
      gamma: playing.gamma(),
      pages: image.pages,
      segments: data.map(({ byteOffset, length }) => ({ address: byteOffset, bytes: length })),
      passes,
    };
    return joinSections(code, encodeManifest(manifest), joinBytes(data));
  } finally {
    image.release();
  }
}
