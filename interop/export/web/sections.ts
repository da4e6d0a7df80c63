import protobuf from "protobufjs/minimal.js";
import { joinBytes } from "../../../core/copy-arrays.js";
import { SECTIONS, checksumField, checksumOf } from "../../../runtime/format.js";

/** Appends our custom sections to the assembled `code`. */
export function joinSections(code: Uint8Array, manifest: Uint8Array, data: Uint8Array): Uint8Array {
  const file = joinBytes([
    code,
    customSection(SECTIONS.manifest, manifest),
    customSection(SECTIONS.data, data),
    customSection(SECTIONS.checksum, new Uint8Array(4)),
  ]);
  checksumField(file).setUint32(0, checksumOf(file), true);
  return file;
}

/** WebAssembly writes lengths and names as protocol buffers do. */
function customSection(name: string, contents: Uint8Array): Uint8Array {
  const body = joinBytes([protobuf.Writer.create().string(name).finish(), contents]);
  return protobuf.Writer.create().uint32(0).bytes(body).finish();
}
