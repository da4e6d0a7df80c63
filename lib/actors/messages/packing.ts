import { ARRAY_TYPES, type ArrayOf, type Dtype, byteSize } from "../../../core/arrays.js";

/** Gives the next array of a message. */
export type Take = <Type extends Dtype>(dtype: Type, length: number) => ArrayOf[Type];

const ALIGNMENT = 8;

/** Typed arrays end to end in one block of bytes. `layOut` names them, in their order. */
export class Packing<Views> {
  readonly byteLength: number;
  readonly #layOut: (take: Take) => Views;

  constructor(layOut: (take: Take) => Views) {
    let byteLength = 0;
    layOut((dtype, length) => {
      byteLength += bytesOf(dtype, length);
      return new ARRAY_TYPES[dtype](0) as never;
    });
    this.byteLength = byteLength;
    this.#layOut = layOut;
  }

  /** Views of the start of `bytes`, or of a copy if a socket has left them unaligned. */
  open(bytes: Uint8Array): Views {
    const { buffer, byteOffset } = bytes.byteOffset % ALIGNMENT ? new Uint8Array(bytes) : bytes;
    let offset = byteOffset;
    return this.#layOut((dtype, length) => {
      const array = new ARRAY_TYPES[dtype](buffer as ArrayBuffer, offset, length);
      offset += bytesOf(dtype, length);
      return array as never;
    });
  }
}

function bytesOf(dtype: Dtype, length: number): number {
  return Math.ceil(byteSize({ dtype, size: length }) / ALIGNMENT) * ALIGNMENT;
}
