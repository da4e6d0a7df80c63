export { Box, type Bound, type BoxOptions } from "./box.js";
export { Dict, Tuple } from "./composite.js";
export { Discrete } from "./discrete.js";
export { Entities } from "./entities.js";
export { spaceFromJson } from "./from-json.js";
export { MultiBinary } from "./multi-binary.js";
export { MultiDiscrete } from "./multi-discrete.js";
export { Space, isSpace } from "./space.js";
export type { Leaf, LeafSpace, SpaceJson, SpaceValue } from "./space.js";
