import { FormatError, LIMITS, sizeOf, type TypedArray } from "../../../core/index.js";
import { asBuffer } from "../../../host/node.js";
import { ZipReader } from "../../../host/zip/read-zip.js";
import { decodeNumbers, shapeOf } from "../../../host/python/numpy.js";
import { readPickle } from "./pickle.js";
import type { Strided } from "../../../host/python/strided.js";
import {
  PyName,
  entriesOf,
  isCallOf,
  listOf,
  nameOf,
  unexpected,
} from "../../../host/python/values.js";

const CODES = new Map([
  ["FloatStorage", "f4"],
  ["DoubleStorage", "f8"],
  ["HalfStorage", "f2"],
  ["LongStorage", "i8"],
]);

/** A view of a file's numbers. Two names for one parameter have the same `id`. */
export interface Tensor extends Strided {
  readonly id: string;
}

/** What `torch.save` wrote: a zip of one pickle and the numbers that its tensors point to. */
export class TorchFile {
  /** The pickled value. `tensor` reads the tensors in it. */
  readonly root: unknown;
  readonly #storages: ReadonlyMap<string, Buffer>;
  readonly #decoded = new Map<string, TypedArray>();

  private constructor(root: unknown, storages: ReadonlyMap<string, Buffer>) {
    this.root = root;
    this.#storages = storages;
  }

  static async read(bytes: Buffer): Promise<TorchFile> {
    if (bytes[0] === 0x80) {
      throw new FormatError(
        "it is in the format of PyTorch before 1.6. Load the model in Python and save it again.",
      );
    }
    return ZipReader.open(bytes, async (zip) => {
      const files = new Map<string, Buffer>();
      // PyTorch does not compress, so its files are no larger than their zip.
      let bytesLeft = bytes.length;
      for (const name of zip.names) {
        const file = asBuffer(await zip.read(name, bytesLeft));
        bytesLeft -= file.length;
        files.set(name.slice(name.indexOf("/") + 1), file);
      }
      const pickle = files.get("data.pkl");
      if (!pickle) throw new FormatError("it has no data.pkl, so PyTorch did not write it.");
      if ((files.get("byteorder")?.toString() ?? "little") !== "little") {
        throw new FormatError("it was saved on a big-endian machine.");
      }
      return new TorchFile(readPickle(pickle), files);
    });
  }

  /** A dict of tensors, such as a `state_dict`. Names that stand for `None` are left out. */
  tensors(): Map<string, Tensor> {
    const entries = [...entriesOf(this.root)].filter(([, value]) => value !== null);
    if (entries.length > LIMITS.files)
      throw new FormatError(`it has over ${LIMITS.files} tensors.`);
    return new Map(
      entries.map(([name, value]) => {
        if (typeof name !== "string") throw unexpected(name, "the name of a tensor");
        return [name, this.tensor(value)];
      }),
    );
  }

  tensor(pickled: unknown): Tensor {
    const value = isCallOf(pickled, "_rebuild_parameter") ? pickled.args[0] : pickled;
    const [storage, ...layout] = isCallOf(value, "_rebuild_tensor_v2")
      ? value.args.slice(0, 4)
      : [];
    if (!isCallOf(storage, "persistent_load")) throw unexpected(pickled, "a dense tensor");
    const [, type, key] = listOf(storage.args[0]);
    if (typeof key !== "string") throw unexpected(key, "the name of a tensor's numbers");

    const data = this.#numbers(key, type);
    const [[offset], shape, strides] = [[layout[0]], layout[1], layout[2]].map(shapeOf);
    const last = shape.reduce((at, length, axis) => at + (length - 1) * strides[axis], offset);
    if (!(last < data.length && sizeOf(shape) <= data.length)) {
      throw new FormatError("it has a tensor that is larger than its numbers.");
    }
    return { id: `${key} ${offset} ${shape.join()}`, data, offset, shape, strides };
  }

  #numbers(key: string, type: unknown): TypedArray {
    const code = type instanceof PyName && CODES.get(type.last);
    if (!code) throw new FormatError(`it has a tensor of ${nameOf(type)}, which cannot be read.`);
    const bytes = this.#storages.get(`data/${key}`);
    if (!bytes) throw new FormatError("the numbers of one of its tensors are missing.");
    if (!this.#decoded.has(key)) this.#decoded.set(key, decodeNumbers(bytes, code));
    return this.#decoded.get(key)!;
  }
}
