import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { fromBufferPromise } from "yauzl";
import { readDirectory } from "../../../host/zip/directory.js";
import { zipPieces } from "../../../host/zip/write-zip.js";
import { unzip, zip } from "../../support/zip-files.js";

const FILES = {
  "a.txt": Buffer.from("hello"),
  empty: Buffer.alloc(0),
  "données/large": Buffer.alloc(300_000, "0123456789"),
};
const inHalves = (bytes) => [bytes.subarray(0, 2), bytes.subarray(0, 0), bytes.subarray(2)];
const written = () =>
  Buffer.concat(
    zipPieces(new Map(Object.entries(FILES).map(([n, bytes]) => [n, inHalves(bytes)]))),
  );

test("another library reads what is written, and so do we", async () => {
  const other = await fromBufferPromise(written());
  const found = {};
  for await (const entry of other.eachEntry())
    found[entry.fileName] = await buffer(await other.openReadStreamPromise(entry));
  expect(found).toEqual(FILES);
  expect(await unzip(written())).toEqual(FILES);
});

test.each([{}, { compress: false }, { forceZip64Format: true }, { fileComment: "PK\x05\x06" }])(
  "we read what another library writes with %j",
  async (options) => expect(await unzip(await zip(FILES, options))).toEqual(FILES),
);

test("a zip may pass 4 GiB, since it copies none of its pieces", async () => {
  const piece = new Uint8Array(2 ** 26);
  const files = new Map([
    ["large", Array(65).fill(piece)],
    ["after", [Uint8Array.of(7)]],
  ]);
  const pieces = zipPieces(files);
  expect(pieces.filter((one) => one === piece)).toHaveLength(65);

  const size = pieces.reduce((sum, { length }) => sum + length, 0);
  const tail = Buffer.concat([new Uint8Array(2 ** 17), ...pieces.slice(66)]);
  const read = async (start, length) => tail.subarray(start - size).subarray(0, length);
  const entries = await readDirectory({ size, read });
  expect(entries.get("large").size).toBe(65 * 2 ** 26);
  expect(entries.get("after").offset).toBe(pieces[0].length + 65 * 2 ** 26);
});

test.each([
  ["is encrypted", 8, 1],
  ["is compressed in an unusual way", 10, 14],
])("a file that %s is refused in those words", async (words, place, value) => {
  const bytes = await zip({ a: FILES["a.txt"] });
  bytes.writeUInt16LE(value, bytes.lastIndexOf("PK\x01\x02") + place);
  await expect(unzip(bytes)).rejects.toThrow(`a ${words}`);
});

test("a file that unpacks to more than it declares is stopped there", async () => {
  const bytes = await zip({ a: Buffer.alloc(2 ** 23) });
  bytes.writeUInt32LE(10_000, bytes.lastIndexOf("PK\x01\x02") + 24);
  await expect(unzip(bytes)).rejects.toThrow("too many bytes");
});
