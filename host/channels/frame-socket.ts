import type { Socket } from "node:net";

const HEADER_BYTES = 8;

/** Sends a frame: the lengths of its two parts as little-endian uint32, then the parts. */
export function writeFrame(socket: Socket, message: Uint8Array, data: Uint8Array): void {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + message.length + data.length);
  frame.writeUInt32LE(message.length, 0);
  frame.writeUInt32LE(data.length, 4);
  frame.set(message, HEADER_BYTES);
  frame.set(data, HEADER_BYTES + message.length);
  socket.write(frame);
}

/** Calls `onFrame` with the two parts of each frame. They are valid only during the call. */
export function readFrames(socket: Socket, onFrame: (message: Buffer, data: Buffer) => void): void {
  let held = Buffer.alloc(0);
  let heldBytes = 0;
  const hold = (bytes: Buffer): void => {
    if (heldBytes + bytes.length > held.length) {
      held = Buffer.concat([held.subarray(0, heldBytes)], 2 * (heldBytes + bytes.length));
    }
    heldBytes += bytes.copy(held, heldBytes);
  };

  socket.on("data", (chunk: Buffer) => {
    if (heldBytes > 0) hold(chunk);
    const bytes = heldBytes > 0 ? held.subarray(0, heldBytes) : chunk;
    let start = 0;
    while (start + HEADER_BYTES <= bytes.length) {
      const middle = start + HEADER_BYTES + bytes.readUInt32LE(start);
      const end = middle + bytes.readUInt32LE(start + 4);
      if (end > bytes.length) break;
      onFrame(bytes.subarray(start + HEADER_BYTES, middle), bytes.subarray(middle, end));
      start = end;
    }
    if (start === 0 && heldBytes > 0) return;
    heldBytes = 0;
    if (start < bytes.length) hold(bytes.subarray(start));
  });
}
