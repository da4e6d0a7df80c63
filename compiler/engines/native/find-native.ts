import { EngineError, inspect, messageOf } from "../../../core/index.js";
import { process } from "../../../host/node.js";
import { isNode } from "../../../host/platform.js";
import type { Target } from "../../kernels/target.js";
import { supportedLanes } from "../../targets/x86/features.js";
import { AVX2, AVX512 } from "../../targets/x86/target.js";
import { Heap } from "../cpu/heap.js";
import { koffi } from "./ffi.js";
import { computesRightly } from "./self-test.js";
import { SYSTEMS, freeCode, functionAt, loadCode } from "./system.js";

/** The instructions that the native engine uses here, or a sentence on why it cannot run. */
export type NativeSearch =
  | { readonly target: Target; readonly problem?: undefined }
  | { readonly target?: undefined; readonly problem: string };

const searches = new Map<string, NativeSearch>();

/** Tries the native engine, once. `STEADY_RL_NATIVE` may hold it to `avx2`, or be `none`. */
export function findNative(): NativeSearch {
  if (!isNode) return { problem: "It needs Node." };
  const limit = process.env.STEADY_RL_NATIVE ?? "";
  if (!["", "avx2", "none"].includes(limit)) {
    throw new EngineError(
      `STEADY_RL_NATIVE is ${inspect(limit)}, but must be "avx2" or "none". Unset it to use all that the processor has.`,
    );
  }
  if (!searches.has(limit)) searches.set(limit, search(limit));
  return searches.get(limit)!;
}

function search(limit: string): NativeSearch {
  const { arch, platform } = process;
  if (limit === "none") return { problem: "STEADY_RL_NATIVE turns it off." };
  if (arch !== "x64" || !SYSTEMS[platform])
    return { problem: `It needs Linux or Windows on x64, and this is ${platform} on ${arch}.` };
  try {
    koffi();
  } catch (error) {
    const reason = messageOf(error).split("\n")[0];
    return { problem: `The package koffi cannot be loaded (${reason}): run "npm install koffi".` };
  }
  // No engine can run without a heap, so a refusal of this one is no reason to try another.
  const heap = new Heap();
  try {
    const lanes = supportedLanes(ask);
    if (lanes === 0) return { problem: "The processor or the system lacks AVX2 and FMA." };
    const target = lanes === AVX512.lanes && limit !== "avx2" ? AVX512 : AVX2;
    return computesRightly(target, heap) ? { target } : { problem: "Its test gave wrong numbers." };
  } catch (error) {
    return { problem: messageOf(error) };
  } finally {
    heap.release();
  }
}

function ask(code: Uint8Array): number {
  const pages = loadCode(code);
  const answer = functionAt(pages.address)(0);
  freeCode(pages);
  return answer;
}
