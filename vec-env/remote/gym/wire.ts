import { ARRAY_TYPES, OptionError, type Dtype, dtypeOf } from "../../../core/index.js";
import { Buffer } from "../../../host/node.js";

// JSON, with stand-ins for what it lacks. server.py has the other half.
type StandIn = {
  $array?: [dtype: Dtype, start: number, end: number];
  $number?: string;
  $entries?: [string, unknown][];
};

/** Gathers values as JSON, and their typed arrays as bytes beside it. */
export class WireWriter {
  readonly #texts: string[] = [];
  readonly #arrays: Uint8Array[] = [];
  #bytes = 0;

  get count(): number {
    return this.#texts.length;
  }

  add(value: unknown): void {
    this.#texts.push(JSON.stringify(value, (_, item: unknown) => this.#replace(item)));
  }

  /** A JSON list of the values, and the bytes that it points to. */
  finish(): [message: Uint8Array, data: Uint8Array] {
    return [Buffer.from(`[${this.#texts.join()}]`), Buffer.concat(this.#arrays)];
  }

  #replace(item: unknown): unknown {
    if (typeof item === "function") throw new OptionError("A function cannot be sent to Python.");
    if (typeof item === "number" && !Number.isFinite(item)) return { $number: String(item) };
    if (!ArrayBuffer.isView(item)) return item;
    const dtype = dtypeOf(item);
    if (!dtype) return item;
    const start = this.#bytes;
    this.#arrays.push(new Uint8Array(item.buffer, item.byteOffset, item.byteLength).slice());
    return { $array: [dtype, start, (this.#bytes += item.byteLength)] };
  }
}

/** The value in a frame from Python. It keeps no view of `data`. */
export function readWire(message: Buffer, data: Buffer): unknown {
  // A walk of our own is several times faster than a reviver.
  const revive = (item: unknown): unknown => {
    if (typeof item !== "object" || item === null) return item;
    const { $array, $number, $entries } = item as StandIn;
    if ($entries) return Object.fromEntries($entries.map(([key, part]) => [key, revive(part)]));
    if ($number !== undefined) return Number($number);
    if ($array) {
      const [dtype, start, end] = $array;
      return new ARRAY_TYPES[dtype](new Uint8Array(data.subarray(start, end)).buffer);
    }
    const parts = item as Record<string, unknown>;
    for (const key in parts) parts[key] = revive(parts[key]);
    return parts;
  };
  return revive(JSON.parse(message.toString()));
}
