import v8 from "node:v8";
import { UsageError } from "../../core/errors.js";

/** What `serialize` throws for a value that lies in memory that threads share. */
export class SharedMemoryError extends UsageError {}

/** Bun lacks the classes, and its functions copy typed arrays. */
const IS_BUN = "bun" in process.versions;

class PlainSerializer extends v8.Serializer {
  _getSharedArrayBufferId(): never {
    throw new SharedMemoryError("A process cannot share a SharedArrayBuffer. Use a thread.");
  }
}

/** A structured clone as bytes. Not v8.serialize(), whose typed arrays come back as views of them. */
export function serialize(value: unknown): Uint8Array {
  if (IS_BUN) return v8.serialize(value);
  const serializer = new PlainSerializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  return serializer.releaseBuffer();
}

export function deserialize(bytes: Uint8Array): unknown {
  if (IS_BUN) return v8.deserialize(bytes);
  const deserializer = new v8.Deserializer(bytes);
  deserializer.readHeader();
  return deserializer.readValue();
}
