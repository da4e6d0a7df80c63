import { Deserializer, Serializer } from "node:v8";
import { UsageError } from "../../core/errors.js";

/** What `serialize` throws for a value that lies in memory that threads share. */
export class SharedMemoryError extends UsageError {}

class PlainSerializer extends Serializer {
  _getSharedArrayBufferId(): never {
    throw new SharedMemoryError("A process cannot share a SharedArrayBuffer. Use a thread.");
  }
}

/** A structured clone as bytes. Not v8.serialize(), whose typed arrays come back as views of them. */
export function serialize(value: unknown): Uint8Array {
  const serializer = new PlainSerializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  return serializer.releaseBuffer();
}

export function deserialize(bytes: Uint8Array): unknown {
  const deserializer = new Deserializer(bytes);
  deserializer.readHeader();
  return deserializer.readValue();
}
