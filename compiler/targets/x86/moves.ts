// Loads and stores. None touches a byte outside its elements.
import type { Lanes } from "../../kernels/ir.js";
import { bytesPer } from "../../kernels/vector-access.js";
import { X86 } from "./forms.js";
import type { Listing } from "./listing.js";
import { MASK, Register, type Memory } from "./operands.js";

/** The place that many bytes after the first element. */
export type Place = (bytes: number) => Memory;

const QUAD = 16;

/** The loads and stores that move 1, 2, 4, 8 or 16 adjacent words, and nothing else. */
const LOADS = [X86.movss, X86.movq, X86.movups, X86.movups, X86.movups];
const STORES = [X86.movssTo, X86.movqTo, X86.movupsTo, X86.movupsTo, X86.movupsTo];

export function loadLanes(code: Listing, { dtype, stride, count }: Lanes, at: Place): Register {
  if (dtype === "uint8") {
    if (stride === 1 && 4 * count === code.size) return code.make(X86.pmovzxbd, undefined, at(0));
    let bytes = zeros(code);
    for (let lane = 0; lane < count; lane++)
      bytes = code.make(X86.pinsrb, bytes, at(stride * lane), lane, QUAD);
    return code.make(X86.pmovzxbd, undefined, bytes);
  }
  if (stride === 0 || count === 1) return code.make(X86.broadcastss, undefined, at(0));
  if (stride === 1) return loadAdjacent(code, count, at(0));

  return joinQuads(code, Math.ceil(count / 4), (quad) => {
    const first = 4 * quad;
    let words = code.make(X86.movss, undefined, at(4 * stride * first), 0, QUAD);
    for (let lane = 1; lane < 4 && first + lane < count; lane++)
      words = code.make(X86.insertps, words, at(4 * stride * (first + lane)), lane << 4, QUAD);
    return words;
  });
}

/** A vector of `count` groups of four lanes. */
export function joinQuads(
  code: Listing,
  count: number,
  quadAt: (index: number) => Register | Memory,
): Register {
  const first = quadAt(0);
  let vector = first instanceof Register ? first : code.make(X86.movups, undefined, first, 0, QUAD);
  for (let quad = 1; quad < count; quad++)
    vector = code.make(X86.insertQuad, vector, quadAt(quad), quad);
  return vector;
}

export function storeLanes(code: Listing, lanes: Lanes, at: Place, vector: Register): void {
  const { stride, count } = lanes;
  const bytes = bytesPer(lanes.dtype);
  const isAdjacent = stride === 1 || count === 1;
  if (isAdjacent && bytes === 4 && isPowerOfTwo(count))
    return code.add(STORES[Math.log2(count)], Math.max(QUAD, 4 * count), vector, undefined, at(0));
  if (isAdjacent && code.size === 64) {
    setMask(code, count);
    return code.add(
      bytes === 4 ? X86.movupsTo : X86.pmovdbTo,
      64,
      vector,
      undefined,
      at(0),
      0,
      true,
    );
  }

  for (let first = 0; first < count; first += 4) {
    const quad = first === 0 ? vector : new Register(true);
    if (first > 0) code.add(X86.extractQuad, code.size, vector, undefined, quad, first / 4);
    for (let lane = 0; lane < 4 && first + lane < count; lane++) {
      const place = at(bytes * stride * (first + lane));
      if (bytes === 4) code.add(X86.extractps, QUAD, quad, undefined, place, lane);
      else code.add(X86.pextrb, QUAD, quad, undefined, place, 4 * lane);
    }
  }
}

export function zeros(code: Listing): Register {
  const vector = new Register(true);
  return code.make(X86.xorps, vector, vector, 0, QUAD, vector);
}

/** Where the mask of the first `count` lanes is. */
export function firstLanes(code: Listing, count: number): Memory {
  return code.assembler.constant(Array.from({ length: 16 }, (_, lane) => (lane < count ? -1 : 0)));
}

function loadAdjacent(code: Listing, count: number, place: Memory): Register {
  if (isPowerOfTwo(count))
    return code.make(LOADS[Math.log2(count)], undefined, place, 0, Math.max(QUAD, 4 * count));
  if (code.size < 64)
    return code.make(
      X86.maskmovps,
      code.make(X86.movups, undefined, firstLanes(code, count)),
      place,
    );
  const vector = new Register(true);
  setMask(code, count);
  code.add(X86.movups, 64, vector, undefined, place, 0, true);
  return vector;
}

function setMask(code: Listing, count: number): void {
  code.add(X86.kmovw, QUAD, MASK, undefined, code.assembler.constant([2 ** count - 1]));
}

function isPowerOfTwo(count: number): boolean {
  return (count & (count - 1)) === 0;
}
