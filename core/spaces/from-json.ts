import { isList } from "../arrays.js";
import { SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import { Box } from "./box.js";
import { Dict, Tuple } from "./composite.js";
import { Discrete } from "./discrete.js";
import { Entities } from "./entities.js";
import { MultiBinary } from "./multi-binary.js";
import { MultiDiscrete } from "./multi-discrete.js";
import type { BoundJson, Space, SpaceJson } from "./space.js";

/** The inverse of `space.toJSON()`. */
export function spaceFromJson(json: SpaceJson): Space {
  switch (json?.type) {
    case "Box":
      return new Box({
        low: decode(json.low),
        high: decode(json.high),
        shape: json.shape,
        dtype: json.dtype,
        whole: json.whole,
      });
    case "Discrete":
      return new Discrete(json.n, { start: json.start });
    case "MultiDiscrete":
      return new MultiDiscrete(json.nvec);
    case "MultiBinary":
      return new MultiBinary(json.n);
    case "Entities":
      return new Entities(spaceFromJson(json.entity) as Box, { max: json.max });
    case "Dict": {
      const entries = Object.entries(json.spaces ?? {});
      return new Dict(Object.fromEntries(entries.map(([key, part]) => [key, spaceFromJson(part)])));
    }
    case "Tuple":
      return new Tuple(Array.isArray(json.spaces) ? json.spaces.map(spaceFromJson) : []);
    default:
      throw new SpaceError(`${inspect(json)} does not describe a space.`);
  }
}

function decode(bound: BoundJson | BoundJson[]): number | number[] {
  return isList(bound) ? Array.from(bound, Number) : Number(bound);
}
