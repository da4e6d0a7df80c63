import { FormatError } from "../../../core/file-format.js";
import { isNdArray, toNdArray } from "../../../host/python/numpy.js";
import { entriesOf, isCallOf, unexpected } from "../../../host/python/values.js";

const MAX_DEPTH = 16;
const MAX_VALUES = 100_000;

/**
 * Pickled settings as they would be in JSON: dicts become objects, and NumPy's values numbers or
 * flat lists. Names and other objects stay as they are.
 */
export function toPlain(pickled: unknown): unknown {
  let values = 0;
  const convert = (value: unknown, depth: number): unknown => {
    const array = isNdArray(value) ? toNdArray(value) : undefined;
    values += 1 + (array?.data.length ?? 0);
    if (depth > MAX_DEPTH || values > MAX_VALUES) {
      throw new FormatError(
        `a setting is over the limit of ${MAX_DEPTH} levels or ${MAX_VALUES} values.`,
      );
    }
    if (array) return array.shape.length === 0 ? array.data[0] : Array.from(array.data);
    if (Array.isArray(value)) return value.map((item) => convert(item, depth + 1));
    if (!(value instanceof Map) && !isCallOf(value, "OrderedDict")) return value;
    const entries = Array.from(entriesOf(value), ([key, item]) => {
      if (typeof key !== "string") throw unexpected(key, "the name of a setting");
      return [key, convert(item, depth + 1)] as const;
    });
    return Object.fromEntries(entries);
  };
  return convert(pickled, 0);
}
