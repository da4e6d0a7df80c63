import { Batch } from "../batch.js";
import { OptionError, SpaceError, messageOf } from "../errors.js";
import { inspect } from "../inspect.js";
import type { ObservationStream } from "../transforms/preprocessing.js";
import { MaskReader, missingMask } from "./action-masks.js";
import type { Crowd } from "./agent.js";
import type { Chooser } from "./chooser.js";
import { checkFinite } from "./finite-observations.js";
import type { Playing } from "./player.js";

interface Member {
  readonly stream: ObservationStream;
  readonly state: Float32Array;
}

/** Agents by id, whose network calls are batched. */
export function createCrowd(playing: Playing, chooser: Chooser): Crowd {
  const { observationSpace, actionSpace, stateSize } = playing.policy;
  const members = new Map<string, Member>();
  let reader: MaskReader | undefined;

  const act: Crowd["act"] = (given, givenMasks) => {
    if (typeof given !== "object" || !given || Symbol.iterator in given) {
      throw new OptionError(
        `A crowd takes a plain object with an observation for each id, but was given ${inspect(given)}.`,
      );
    }
    const ids = Object.keys(given).filter((id) => given[id] !== undefined);
    if (ids.length === 0) return {};
    if (!givenMasks && playing.usesMasks())
      throw missingMask("crowd.act(observations, actionMasks)");
    const preprocessing = playing.preprocessing();

    // All are checked before a frame is stacked, so that a refused call can be made again.
    const frame = new Batch(preprocessing.rawSpace, 1);
    let masks: Uint8Array | undefined;
    ids.forEach((id, row) => {
      try {
        frame.set(0, given[id]);
        checkFinite(frame);
        if (!givenMasks) return;
        const flags = typeof givenMasks === "function" ? givenMasks(id) : givenMasks[id];
        const mask = (reader ??= new MaskReader(actionSpace)).read(flags!, 1);
        (masks ??= new Uint8Array(ids.length * mask.length)).set(mask, row * mask.length);
      } catch (cause) {
        throw new SpaceError(`Member ${inspect(id)} of the crowd: ${messageOf(cause)}`, { cause });
      }
    });

    const observations = new Batch(observationSpace, ids.length);
    const state = stateSize > 0 ? new Float32Array(ids.length * stateSize) : null;
    ids.forEach((id, row) => {
      if (!state && !preprocessing.stack)
        return observations.set(row, preprocessing.apply(given[id]));
      if (!members.has(id))
        members.set(id, { stream: preprocessing.stream(), state: new Float32Array(stateSize) });
      const member = members.get(id)!;
      observations.set(row, member.stream.next(given[id]));
      state?.set(member.state, row * stateSize);
    });
    chooser.noise.owners = ids;
    const actions = chooser.choose({ observations, masks, state }, true) as Batch;
    if (state) {
      ids.forEach((id, row) =>
        members.get(id)!.state.set(state.subarray(row * stateSize, (row + 1) * stateSize)),
      );
    }
    return Object.fromEntries(ids.map((id, row) => [id, actions.at(row) as never]));
  };
  return {
    act,
    remove(id) {
      members.delete(id);
      chooser.noise.forget(id);
    },
    reset() {
      members.clear();
      chooser.noise.reset();
    },
  };
}
