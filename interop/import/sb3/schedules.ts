import { FormatError, linear, type LinearSchedule } from "../../../core/index.js";
import { isNdArray, numberOf } from "../../../host/python/numpy.js";
import { PyObject, entriesOf, isCallOf, listOf, nameOf } from "../../../host/python/values.js";

const MAX_WRAPPERS = 8;

/**
 * A pickled schedule, if it is one of SB3's or the zoo's. These are known by their names and the
 * numbers that they hold, since a function is never run.
 */
export function readSchedule(pickled: unknown, depth = 0): number | LinearSchedule {
  if (typeof pickled === "number" || isNdArray(pickled)) return numberOf(pickled);
  const { name, values } = describe(pickled);
  switch (depth < MAX_WRAPPERS && name) {
    case "FloatSchedule":
    case "get_schedule_fn":
      return readSchedule(values.get("value_schedule"), depth + 1);
    case "ConstantSchedule":
    case "constant_fn":
      return numberOf(values.get("val"));
    case "SimpleLinearSchedule":
    case "linear_schedule":
      if (values.size === 1) return linear(numberOf([...values.values()][0]), 0);
      break;
    case "LinearSchedule":
    case "get_linear_fn":
      if (values.get("end_fraction") !== 1) break;
      return linear(numberOf(values.get("start")), numberOf(values.get("end")));
  }
  throw new FormatError(`it is a Python schedule (${name}), and Python code is never run.`);
}

/** An object's class and attributes, or the function that made a closure and the values in it. */
function describe(pickled: unknown): { name: string; values: ReadonlyMap<unknown, unknown> } {
  if (!(pickled instanceof PyObject && Array.isArray(pickled.state))) {
    const name = nameOf(pickled);
    const isKnown = pickled instanceof PyObject && /^(stable_baselines3|rl_zoo3)\./.test(name);
    return isKnown
      ? { name: name.slice(name.lastIndexOf(".") + 1), values: entriesOf(pickled) }
      : { name: `the object ${name}`, values: new Map() };
  }
  const slots = entriesOf(pickled.state[1]);
  const qualified = slots.get("__qualname__");
  const name = typeof qualified === "string" ? qualified.split(".<locals>")[0].slice(0, 200) : "";
  // Of a code object's arguments, the lists are its constants, globals, locals and closed-over names.
  const code = pickled.args[0] instanceof PyObject ? pickled.args[0].args : [];
  const [constants = [], globals = [], , names = []] = code.filter(Array.isArray) as unknown[][];
  // Anyone may write a linear_schedule. With a number or a call of its own, it is not the usual one.
  const isPlain = globals.length === 0 && !constants.some((value) => typeof value === "number");
  const cells =
    name === "linear_schedule" && !isPlain ? [] : listOf(slots.get("__closure__") ?? []);
  const values = cells.map((cell, i) => [names[i], isCallOf(cell, "_make_cell") && cell.args[0]]);
  return { name, values: new Map(values as [unknown, unknown][]) };
}
